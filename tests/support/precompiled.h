#pragma once

#include <atguard/atguard.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/torch.h>
