// Every function of the CUDA runtime, and the first call that a user of each CUDA library makes.
#include "src/rehearsal/runtime/entry.h"

#include "runtime_entries.inc"

ATGUARD_ENTRY(cublasCreate_v2, 15)
ATGUARD_ENTRY(cublasLtCreate, 15)
ATGUARD_ENTRY(cudnnCreate, 3000)
ATGUARD_ENTRY(cufftCreate, 16)
ATGUARD_ENTRY(curandCreateGenerator, 203)
ATGUARD_ENTRY(cusolverDnCreate, 9)
ATGUARD_ENTRY(cusparseCreate, 10)
ATGUARD_ENTRY(ncclGetUniqueId, 5)
ATGUARD_ENTRY(ncclCommInitAll, 5)
ATGUARD_ENTRY(ncclCommInitRank, 5)
ATGUARD_ENTRY(ncclCommInitRankConfig, 5)

// Their words for a failure. The mangled name is LibTorch's own function for cuBLAS's.
ATGUARD_ENTRY(cublasGetStatusString, 0)
// NOLINTNEXTLINE(bugprone-reserved-identifier)
ATGUARD_ENTRY(_ZN2at4cuda4blas19_cublasGetErrorEnumE14cublasStatus_t, 0)
ATGUARD_ENTRY(cudnnGetErrorString, 0)
ATGUARD_ENTRY(ncclGetErrorString, 0)
ATGUARD_ENTRY(ncclGetLastError, 0)
