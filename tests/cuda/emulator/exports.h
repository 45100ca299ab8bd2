// Exports each kernel with a description of its parameters, for the launcher to check its arguments against.
#pragma once
#include <type_traits>
#include <utility>

namespace emulator {

template <class T>
void describe(char*& text);

// Converts to any field of a struct, and describes it on the way.
struct AnyField {
  char** text;

  template <class T>
  operator T() const {
    describe<T>(*text);
    return T{};
  }
};

// Called with ever more fields, until the struct takes no more.
template <class Struct, class... Fields>
void describe_fields(long, char*& text, Fields... fields) {
  static_cast<void>(Struct{fields...});
}

template <class Struct, class... Fields>
auto describe_fields(int, char*& text, Fields... fields) -> decltype(void(Struct{fields..., AnyField{}})) {
  describe_fields<Struct>(0, text, fields..., AnyField{&text});
}

// NumPy's code for a number, such as f4; a star and the same for a pointer; fields in braces for a struct.
template <class T>
void describe(char*& text) {
  if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    *text++ = '*';
    if constexpr (std::is_class_v<Target>) {
      describe<std::remove_extent_t<decltype(Target::values)>>(text);
    } else {
      describe<Target>(text);
    }
  } else if constexpr (std::is_arithmetic_v<T>) {
    *text++ = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    *text++ = '0' + sizeof(T);
    *text++ = ' ';
  } else if constexpr (!std::is_empty_v<T>) {
    text += __builtin_sprintf(text, "{%zu ", sizeof(T));
    describe_fields<T>(0, text);
    text += __builtin_sprintf(text, "} ");
  }
}

template <class... Parameters>
void describe_parameters(void (*)(Parameters...), char* text) {
  (describe<Parameters>(text), ...);
  *text = 0;
}

template <class... Parameters, std::size_t... PLACES>
void call(void (*kernel)(Parameters...), void** values, std::index_sequence<PLACES...>) {
  kernel(*static_cast<Parameters*>(values[PLACES])...);
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), void** values) {
  call(kernel, values, std::index_sequence_for<Parameters...>{});
}

}  // namespace emulator

#define EXPORT_KERNEL(number, ...)                                                                    \
  extern "C" void describe_##number(char* text) { emulator::describe_parameters(__VA_ARGS__, text); } \
  extern "C" void enter_##number(void** values) { emulator::call(__VA_ARGS__, values); }
