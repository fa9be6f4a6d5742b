! The constants of cudart, which have the same values in CUDA 12 and 13.

! Errors
integer(4), parameter :: cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2
integer(4), parameter :: cudaErrorInitializationError = 3, cudaErrorInvalidConfiguration = 9
integer(4), parameter :: cudaErrorInvalidPitchValue = 12, cudaErrorInvalidSymbol = 13
integer(4), parameter :: cudaErrorInvalidMemcpyDirection = 21, cudaErrorInsufficientDriver = 35
integer(4), parameter :: cudaErrorDevicesUnavailable = 46, cudaErrorInvalidDeviceFunction = 98
integer(4), parameter :: cudaErrorNoDevice = 100, cudaErrorInvalidDevice = 101
integer(4), parameter :: cudaErrorNoKernelImageForDevice = 209, cudaErrorInvalidResourceHandle = 400
integer(4), parameter :: cudaErrorNotReady = 600, cudaErrorIllegalAddress = 700
integer(4), parameter :: cudaErrorLaunchOutOfResources = 701, cudaErrorLaunchTimeout = 702
integer(4), parameter :: cudaErrorPeerAccessAlreadyEnabled = 704, cudaErrorPeerAccessNotEnabled = 705
integer(4), parameter :: cudaErrorLaunchFailure = 719, cudaErrorCooperativeLaunchTooLarge = 720
integer(4), parameter :: cudaErrorNotSupported = 801, cudaErrorUnknown = 999

! Directions of copies
integer(4), parameter :: cudaMemcpyHostToHost = 0, cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2
integer(4), parameter :: cudaMemcpyDeviceToDevice = 3, cudaMemcpyDefault = 4

! Streams and events
integer(4), parameter :: cudaStreamDefault = 0, cudaStreamNonBlocking = 1, cudaEventDefault = 0
integer(4), parameter :: cudaEventBlockingSync = 1, cudaEventDisableTiming = 2, cudaEventInterprocess = 4
integer(8), parameter :: cudaStreamLegacy = 1, cudaStreamPerThread = 2

! Memory
integer(4), parameter :: cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2
integer(4), parameter :: cudaHostAllocWriteCombined = 4, cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1
integer(4), parameter :: cudaHostRegisterMapped = 2, cudaMemAttachGlobal = 1, cudaMemAttachHost = 2
integer(4), parameter :: cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly = 2
integer(4), parameter :: cudaMemAdviseSetPreferredLocation = 3, cudaMemAdviseUnsetPreferredLocation = 4
integer(4), parameter :: cudaMemAdviseSetAccessedBy = 5, cudaMemAdviseUnsetAccessedBy = 6
integer(4), parameter :: cudaCpuDeviceId = -1

! Devices
integer(4), parameter :: cudaDeviceScheduleAuto = 0, cudaDeviceScheduleSpin = 1, cudaDeviceScheduleYield = 2
integer(4), parameter :: cudaDeviceScheduleBlockingSync = 4, cudaDeviceMapHost = 8, cudaLimitStackSize = 0
integer(4), parameter :: cudaLimitPrintfFifoSize = 1, cudaLimitMallocHeapSize = 2, cudaComputeModeDefault = 0
integer(4), parameter :: cudaComputeModeExclusive = 1, cudaComputeModeProhibited = 2
integer(4), parameter :: cudaComputeModeExclusiveProcess = 3

! Kernels
integer(4), parameter :: cudaFuncCachePreferNone = 0, cudaFuncCachePreferShared = 1, cudaFuncCachePreferL1 = 2
integer(4), parameter :: cudaFuncCachePreferEqual = 3, cudaFuncAttributeMaxDynamicSharedMemorySize = 8
integer(4), parameter :: cudaFuncAttributePreferredSharedMemoryCarveout = 9

! Attributes of a device
integer(4), parameter :: cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxBlockDimX = 2
integer(4), parameter :: cudaDevAttrMaxBlockDimY = 3, cudaDevAttrMaxBlockDimZ = 4, cudaDevAttrMaxGridDimX = 5
integer(4), parameter :: cudaDevAttrMaxGridDimY = 6, cudaDevAttrMaxGridDimZ = 7
integer(4), parameter :: cudaDevAttrMaxSharedMemoryPerBlock = 8, cudaDevAttrTotalConstantMemory = 9
integer(4), parameter :: cudaDevAttrWarpSize = 10, cudaDevAttrMaxRegistersPerBlock = 12, cudaDevAttrClockRate = 13
integer(4), parameter :: cudaDevAttrMultiProcessorCount = 16, cudaDevAttrComputeMode = 20
integer(4), parameter :: cudaDevAttrConcurrentKernels = 31, cudaDevAttrMemoryClockRate = 36
integer(4), parameter :: cudaDevAttrGlobalMemoryBusWidth = 37, cudaDevAttrL2CacheSize = 38
integer(4), parameter :: cudaDevAttrMaxThreadsPerMultiProcessor = 39, cudaDevAttrAsyncEngineCount = 40
integer(4), parameter :: cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor = 76
integer(4), parameter :: cudaDevAttrMaxSharedMemoryPerMultiprocessor = 81, cudaDevAttrManagedMemory = 83
integer(4), parameter :: cudaDevAttrConcurrentManagedAccess = 89, cudaDevAttrCooperativeLaunch = 95
integer(4), parameter :: cudaDevAttrMaxSharedMemoryPerBlockOptin = 97
