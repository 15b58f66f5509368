// The drop-in ops: write atguard:: for at::. Each takes ATen's arguments and gives ATen's results,
// and throws IndexError or ValueError for a bad value. Where ATen takes a tensor they also take a
// TensorOn, and then return one; where it takes an index they also take Indices.
#pragma once

#include <atguard/ops/embedding.h>
#include <atguard/ops/gather.h>
#include <atguard/ops/index.h>
#include <atguard/ops/losses.h>
#include <atguard/ops/pivots.h>
#include <atguard/ops/pooling.h>
#include <atguard/ops/sampling.h>
#include <atguard/ops/scatter.h>
#include <atguard/ops/slices.h>
#include <atguard/ops/sparse.h>
