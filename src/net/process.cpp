#include "downscaler/net/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <csignal>
#include <utility>

namespace downscaler::net {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

class Process : public std::enable_shared_from_this<Process> {
 public:
  Process(SystemLoop& loop, std::function<void(const ProcessResult&)> done)
      : pipe_(loop.context()), deadline_(loop), poll_(loop), done_(std::move(done)) {}

  void start(const Program& program, Seconds timeout) {
    if (const int error = spawn(program); error != 0) {
      return deadline_.after(
          {}, [this, error] { finish("could not be run: " + std::generic_category().message(error), false); });
    }
    deadline_.after(timeout, [this, timeout] { finish("gave no answer in " + formatDuration(timeout)); });
    read();
  }

  void abandon() {
    done_ = nullptr;
    release();
  }

 private:
  int spawn(const Program& program) {
    // Its input is a pipe that has ended, since a bare root has no /dev/null.
    std::array<int, 2> input{};
    if (::pipe2(input.data(), O_CLOEXEC) != 0) return errno;
    const boost::asio::posix::stream_descriptor noInput(pipe_.get_executor(), input[0]);
    ::close(input[1]);
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
    pipe_.assign(ends[0]);
    auto arguments = program.arguments;
    arguments.insert(arguments.begin(), program.command);
    std::vector<std::string> variables;
    variables.reserve(program.environment.size());
    for (const auto& [name, value] : program.environment) variables.push_back(fmt::format("{}={}", name, value));

    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!program.interactive) ::posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int error = ::posix_spawnp(&pid_, program.command.c_str(), &actions, nullptr, pointersTo(arguments).data(),
                                     pointersTo(variables).data());
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
    if (error != 0) pid_ = 0;
    return error;
  }

  void read() {
    pipe_.async_read_some(boost::asio::buffer(block_),
                          [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
                            self->output_.append(self->block_.data(), size);
                            if (self->output_.size() > mebibyte)
                              return self->finish("printed more than the limit of 1 MiB");
                            error ? self->reap() : self->read();
                          });
  }

  void reap() {
    int status = 0;
    if (pid_ == 0) return;
    if (::waitpid(pid_, &status, WNOHANG) == 0) return poll_.after(Millis(5), [this] { reap(); });
    pid_ = 0;
    finish(status == 0 ? ""
                       : fmt::format("failed with status {}",
                                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
  }

  void kill() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  }

  void release() {
    kill();
    boost::system::error_code ignored;
    ignored = pipe_.close(ignored);
    deadline_.cancel();
    poll_.cancel();
  }

  void finish(std::string error, bool started = true) {
    const auto self = shared_from_this();
    release();
    if (const auto done = std::exchange(done_, nullptr))
      done({.output = output_, .error = std::move(error), .started = started});
  }

  boost::asio::posix::stream_descriptor pipe_;
  Timer deadline_;
  Timer poll_;
  std::function<void(const ProcessResult&)> done_;
  pid_t pid_ = 0;
  std::array<char, 4096> block_{};
  std::string output_;
};

/// Asio's handlers keep the Process, with its buffer, until they have run.
struct ProcessHandle final : Pending {
  ~ProcessHandle() override { process->abandon(); }
  std::shared_ptr<Process> process;
};

}  // namespace

Handle runProgram(SystemLoop& loop, const Program& program, Seconds timeout,
                  std::function<void(const ProcessResult&)> done) {
  auto handle = std::make_unique<ProcessHandle>();
  handle->process = std::make_shared<Process>(loop, std::move(done));
  handle->process->start(program, timeout);
  return handle;
}

}  // namespace downscaler::net
