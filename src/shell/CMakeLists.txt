stint_part(shell SOURCES commands.cpp lexer.cpp mentions.cpp script.cpp words.cpp USES expr)
