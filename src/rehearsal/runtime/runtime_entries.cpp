// Every function of the CUDA runtime, and the first call that a user of each CUDA library makes.
#include "src/rehearsal/runtime/entry.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#include "runtime_entries.inc"
// NOLINTEND(bugprone-reserved-identifier)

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
ATGUARD_ENTRY(ncclGetLastError, 0)
