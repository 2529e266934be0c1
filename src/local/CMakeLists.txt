stint_part(local SOURCES executor.cpp machine.cpp USES job)
