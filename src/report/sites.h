#include "output/sites.h"
