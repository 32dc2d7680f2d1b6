#include "output/site_names.h"
