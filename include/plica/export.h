#pragma once

/// Marks the public interface. Everything else is hidden in a shared build.
#define PLICA_API __attribute__((visibility("default")))
