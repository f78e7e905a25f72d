"""CUDA source such as a user writes. It needs the macro FACTOR."""

SOURCE = """
extern "C" __global__ void axpy(const float *x, float *y, float alpha, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += alpha * x[i];
}

template <class T>
__global__ void reverse(T *values) {
  extern __shared__ double room[];
  T *copy = reinterpret_cast<T *>(room);
  copy[threadIdx.x] = values[threadIdx.x] * FACTOR;
  __syncthreads();
  values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}
"""
