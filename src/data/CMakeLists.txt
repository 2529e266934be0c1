stint_part(data SOURCES read.cpp USES expr)
