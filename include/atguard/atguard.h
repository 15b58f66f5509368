// All of atguard, except for distributed.h.
#pragma once

#include <atguard/audit.h>
#include <atguard/call.h>
#include <atguard/devices.h>
#include <atguard/errors.h>
#include <atguard/from_blob.h>
#include <atguard/guard.h>
#include <atguard/indices.h>
#include <atguard/module_on.h>
#include <atguard/op_table.h>
#include <atguard/ops.h>
#include <atguard/same_device.h>
#include <atguard/tensor_on.h>
