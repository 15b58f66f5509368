// libnvidia-ml.so.1: the functions that LibTorch and torch.cuda look up.
#include "src/rehearsal/runtime/entry.h"

ATGUARD_ENTRY(nvmlInit, 3)
ATGUARD_ENTRY(nvmlInit_v2, 3)
ATGUARD_ENTRY(nvmlDeviceGetCount_v2, 3)
ATGUARD_ENTRY(nvmlDeviceGetHandleByPciBusId_v2, 3)
ATGUARD_ENTRY(nvmlDeviceGetComputeRunningProcesses, 3)
ATGUARD_ENTRY(nvmlDeviceGetGpuFabricInfoV, 3)
ATGUARD_ENTRY(nvmlDeviceGetNvLinkRemoteDeviceType, 3)
ATGUARD_ENTRY(nvmlDeviceGetNvLinkRemotePciInfo_v2, 3)
ATGUARD_ENTRY(nvmlSystemGetCudaDriverVersion_v2, 3)
