file(GLOB module_sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${module_sources})
target_link_libraries(_core PRIVATE mxnet dmlc::dmlc dlpack::dlpack)

# An importable package in the build folder: the module, beside links to the sources and headers.
set(package ${CMAKE_CURRENT_BINARY_DIR}/mxnet)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB old_links ${package}/*)
foreach(link IN LISTS old_links)
  if(IS_SYMLINK ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mxnet mxnet/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mxnet/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mxweave ${CMAKE_CURRENT_BINARY_DIR}/mxweave SYMBOLIC)

if(SKBUILD)
  # Type stubs, from that package. Other builds have none, so that editing Python rebuilds nothing.
  set(stubs ${CMAKE_CURRENT_BINARY_DIR}/stubs)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS mxnet/*.py ${PROJECT_SOURCE_DIR}/tools/stubs/*.py)
  add_custom_command(OUTPUT ${stubs}/mxnet/__init__.pyi
    COMMAND Python::Interpreter -B -m stubs ${CMAKE_CURRENT_BINARY_DIR} ${stubs}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
    DEPENDS _core mxnet ${sources}
    COMMENT "Writing type stubs" VERBATIM)
  add_custom_target(stubs ALL DEPENDS ${stubs}/mxnet/__init__.pyi)

  set_target_properties(_core mxnet PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core mxnet LIBRARY DESTINATION mxnet)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/mxnet DESTINATION mxnet/include)
  install(DIRECTORY ${stubs}/mxnet DESTINATION .)
else()
  configure_file(mxweave.in ${PROJECT_BINARY_DIR}/bin/mxweave @ONLY)
endif()
