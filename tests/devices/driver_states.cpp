#include <gtest/gtest.h>

#include "cuda/state.h"

namespace atguard {

TEST(CudaStatus, TellsTheDriversAnswersApart) {
  EXPECT_EQ(state_of_driver(0, cudaErrorInsufficientDriver, 0), CudaState::NoDriver);
  EXPECT_EQ(state_of_driver(11'080, cudaErrorInsufficientDriver, 0), CudaState::DriverTooOld);
  EXPECT_EQ(state_of_driver(13'000, cudaErrorNoDevice, 0), CudaState::NoVisibleGpu);
  EXPECT_EQ(state_of_driver(13'000, cudaSuccess, 1), CudaState::Ready);
}

}  // namespace atguard
