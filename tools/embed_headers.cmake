# Writes OUTPUT, the source of EmbeddedHeaders(), from the files in HEADERS, which lie under ROOT.
set(entries "")
foreach(path IN LISTS HEADERS)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND entries "    {\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernel/cuda/jit/embedded_headers.h\"

std::span<const mxnet::cuda::Header> mxnet::cuda::EmbeddedHeaders() {
  static constexpr Header kHeaders[] = {
${entries}  };
  return kHeaders;
}
")
