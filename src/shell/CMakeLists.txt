stint_part(shell SOURCES script.cpp USES expr)
