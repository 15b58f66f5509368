#pragma once

namespace atguard::rehearsal {

/// From here on, a process that dies of using a device address on the host first says whose memory
/// it was, and where.
void explain_host_reads();

}  // namespace atguard::rehearsal
