#pragma once

#define ATGUARD_API __attribute__((visibility("default")))
