// Takes typed values out of one JSON object, and reports those of the wrong type.
#pragma once

#include "sidecar/json_file.hpp"
#include "sidecar/sidecar.hpp"

namespace kernspect {

class ObjectReader {
 public:
  // Requires: `object` is an object of `file`, at `span`.
  ObjectReader(const JsonFile& file, const Json& object, const JsonSpan& span, Diagnostics& diagnostics)
      : file_(file), object_(object), span_(span), diagnostics_(diagnostics) {}

  Diagnostic where() const { return file_.at(span_.begin); }
  bool has(const std::string& key) const { return object_.contains(key); }

  // Each leaves `out` alone if the key is absent or null.
  void read(const std::string& key, Stated<std::string>& out);
  void read(const std::string& key, Stated<bool>& out);
  void read(const std::string& key, Stated<uint32_t>& out);
  void read(const std::string& key, Stated<int64_t>& out);  // A value of 2^63 or more wraps around.
  void read(const std::string& key, Stated<Dim3>& out);
  void read(const std::string& key, Stated<ScalarType>& out);
  void read(const std::string& key, Stated<Direction>& out);
  void read_expressions(const std::string& key, Stated<std::vector<std::string>>& out);
  void read_objects(const std::string& key, Stated<std::vector<ObjectReader>>& out);

  // Reads a member that is an object, as a list of one reader.
  void read_object(const std::string& key, Stated<std::vector<ObjectReader>>& out);

  void report(Diagnostic where, std::string message, Severity severity = Severity::Error);

  // Returns the members that nothing has read, and warns of each whose key looks like a misspelling of a
  // known one.
  Json finish(const std::vector<std::string>& other_known_keys);

 private:
  template <class T, class Convert>
  void read_as(const std::string& key, Stated<T>& out, std::string_view expected, const Convert& convert);

  const JsonSpan& span_of(const std::string& key) const;

  const JsonFile& file_;
  const Json& object_;
  const JsonSpan& span_;
  Diagnostics& diagnostics_;
  std::vector<std::string> known_keys_;
};

}  // namespace kernspect
