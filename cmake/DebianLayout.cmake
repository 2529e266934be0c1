# Moves the staged files of the .deb to where Debian looks for them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
# /usr/bin needs no module, and unloading one would take it off PATH.
file(REMOVE_RECURSE ${share}/modulefiles)
file(GLOB pages ${share}/man/man*/*)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
