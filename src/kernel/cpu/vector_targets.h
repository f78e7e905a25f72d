#pragma once

// Compiles a function, with all that it calls inlined, for each width of vector unit. The loader
// picks one. Clang cannot do this to templates, and the sanitizer starts too late for the choice.
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define MXWEAVE_VECTOR_TARGETS \
  [[gnu::flatten, gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define MXWEAVE_VECTOR_TARGETS
#endif
