module cmemprof

go 1.17
