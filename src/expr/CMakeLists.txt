stint_part(expr SOURCES value.cpp USES base)
