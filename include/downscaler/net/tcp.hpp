#pragma once

#include "downscaler/net/system_loop.hpp"

namespace downscaler::net {

/// A connection that was accepted. It does one thing at a time, and each call ends the one before. A callback never
/// runs at once, and may destroy it.
class Stream {
 public:
  class Impl;
  explicit Stream(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream&&) = delete;
  ~Stream();

  enum class ClientState : std::uint8_t {
    Open,
    Closed,  ///< It sends no more, but may still be reading.
    Reset,
  };

  /// It reads nothing, so bytes that wait in the kernel stay there.
  [[nodiscard]] ClientState clientState() const;
  /// By `relay`, in both directions.
  [[nodiscard]] std::uint64_t relayedBytes() const;
  /// The client's IP address.
  [[nodiscard]] std::string peer() const;
  /// At most 4 KiB, or nothing once the client has sent all that it will.
  void read(std::function<void(std::string_view)> done);
  /// Sends the bytes and then waits for the client to close, since closing on unread input would lose them.
  void writeAndClose(std::string bytes, Task done);
  /// Opens a second connection, from our own address, for `relay`.
  void connect(const std::string& address, std::uint16_t port, std::function<void(bool succeeded)> done);
  /// Sends `first` on the second connection, and then passes bytes both ways until both have ended. What one side
  /// cannot take stays in the kernel, so a stalled connection costs no buffer of ours.
  void relay(std::string first, Task done);

 private:
  std::shared_ptr<Impl> impl_;
};

class Listener {
 public:
  /// Throws std::system_error if it cannot listen.
  Listener(SystemLoop& loop, const std::string& address, std::uint16_t port, std::function<void(Stream)> onStream);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

/// Raises the limit on open files as far as we may, and returns it.
std::size_t allowMostOpenFiles();

}  // namespace downscaler::net
