stint_part(shell SOURCES commands.cpp lexer.cpp script.cpp words.cpp USES expr)
