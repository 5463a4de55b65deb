// The parts of XLA's C interface for foreign functions that plica uses, at its version 0.1. Later
// versions only append to these. With no header of jaxlib's, the build needs no JAX, and cannot
// claim a version that an older JAX would refuse. A test holds the layouts to jaxlib's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plica::xla {

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

// Most structs start with their size and a list of extensions.
struct Start {
  std::size_t size;
  Extension* extensions;
};

struct Version {
  Start start;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

// A trait: a call's launches depend only on its attributes and buffers, so a graph may replay them.
inline constexpr std::uint32_t kCommandBufferCompatible = 1;

inline constexpr int kMetadataExtension = 1;

struct MetadataExtension {
  Extension extension;
  Metadata* metadata;
};

inline constexpr int kInvalidArgument = 3;

struct NewError {
  Start start;
  const char* message;
  int code;
};

template <class Answer>
struct Question {
  Start start;
  void* context;
  Answer answer;
};

// Each function returns an error, or null.
struct Api {
  Start start;
  Version version;
  void* internal;
  void* (*create_error)(NewError*);
  void* before_stream[3];
  void* (*get_stream)(Question<void*>*);
  void* before_device[12];
  void* (*get_device)(Question<std::int32_t>*);
};

struct Buffer {
  Start start;
  int dtype;
  void* data;
  std::int64_t rank;
  std::int64_t* sizes;
};

struct Buffers {
  Start start;
  std::int64_t count;
  int* types;
  Buffer** at;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct List {
  int dtype;
  std::size_t size;
  const std::int64_t* data;
};

// In the order of their names.
struct Attributes {
  Start start;
  std::int64_t count;
  int* types;
  Text** names;
  void** at;
};

struct CallFrame {
  Start start;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace plica::xla
