/* Makes __managed__ work with clang and fatlink.
 *
 * Give this header to both the host and the device compile, after any other -include:
 *     clang++ -include fatlink/managed.h ...
 * and give fatlink the device code as bitcode, so that it can mark the variables there.
 */
#ifndef FATLINK_MANAGED_H
#define FATLINK_MANAGED_H
#if defined(__clang__) && (defined(__CUDA__) || defined(__HIP__))
#pragma clang system_header

/* annotate keeps the optimiser from folding reads of the host's copy, but misses extern
 * declarations; section marks those too. */
#undef __managed__
#define __managed__ __attribute__((device, annotate("fatlink_managed"), section("fatlink_managed")))

#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
/* fatlink removes this constructor. Until then it keeps the optimiser from evaluating static
 * initialisers against the host's copy, and keeps an object that skipped fatlink from linking. */
extern "C" __attribute__((visibility("hidden"))) void __fatlink_run_this_unit_through_fatlink();
__attribute__((constructor(0), no_profile_instrument_function, no_instrument_function))
static void __fatlink_managed_guard() { __fatlink_run_this_unit_through_fatlink(); }
#endif

#endif
#endif
