# CPack reads this for each kind of package. An archive unpacks into a folder of its own, and a .deb into /usr.
string(COMPARE NOTEQUAL ${CPACK_GENERATOR} DEB CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY)
