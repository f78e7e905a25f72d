/* What needs no GPU. tests/python/gpu/test_gpu_c_api.py launches kernels. */
#include "objects.h"

TEST(rtc_says_why_it_cannot_compile) {
  int gpus;
  OK(MXGetGPUCount(&gpus));
  CudaModuleHandle module = NULL;
  FAILS(MXRtcCudaModuleCreate("oops", 0, NULL, 0, NULL, &module),
        gpus == 0 ? "compiling for a GPU" : "error");
  CHECK(module == NULL);
}

TEST(rtc_refuses_bad_arguments) {
  void* out;
  FAILS(MXRtcCudaModuleCreate(NULL, 0, NULL, 0, NULL, &out), "source is null");
  FAILS(MXRtcCudaModuleCreate("", 0, NULL, 0, NULL, NULL), "out is null");
  FAILS(MXRtcCudaModuleCreate("", 1, NULL, 0, NULL, &out), "options is null");
  FAILS(MXRtcCudaModuleCreate("", 0, NULL, 2, PARAMS("f"), &out), "exports[1] is null");
  FAILS(MXRtcCudaModuleCreate("", -1, NULL, 0, NULL, &out), "the length of options is -1");
  FAILS(MXRtcCudaKernelCreate(NULL, "f", 0, NULL, NULL, NULL, &out), "handle is null");
  FAILS(MXRtcCudaKernelCall(NULL, 0, NULL, 1, 1, 1, 1, 1, 1, 0), "handle is null");
  OK(MXRtcCudaModuleFree(NULL));
  OK(MXRtcCudaKernelFree(NULL));
}

TEST(rtc_in_its_older_form_names_the_newer) {
  RtcHandle out;
  FAILS(MXRtcCreate("f", 0, 0, NULL, NULL, NULL, NULL, "", &out),
        "MXRtcCreate: it is obsolete; use MXRtcCudaModuleCreate");
  FAILS(MXRtcPush(NULL, 0, 0, NULL, NULL, 1, 1, 1, 1, 1, 1), "MXRtcPush: it is obsolete");
  FAILS(MXRtcFree(NULL), "MXRtcFree: it is obsolete");
}
