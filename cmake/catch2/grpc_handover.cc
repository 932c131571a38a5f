// Tells ThreadSanitizer that gRPC, which is not instrumented, hands a message's bytes safely
// between a socket and a call. Otherwise it examines each word of them as a race, which takes
// minutes. The linker's --wrap puts these functions in front of the real ones.

#include <sys/socket.h>

#include <cstddef>

#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>

namespace joist::test {
namespace {

char received_bytes = 0;
char bytes_to_send = 0;

}  // namespace

void Acquire(void* token) asm("__tsan_acquire");
void Release(void* token) asm("__tsan_release");

decltype(recvmsg) RealReceive asm("__real_recvmsg");
decltype(recvmsg) Receive asm("__wrap_recvmsg");
decltype(grpc_byte_buffer_reader_init) RealStartReading asm("__real_grpc_byte_buffer_reader_init");
decltype(grpc_byte_buffer_reader_init) StartReading asm("__wrap_grpc_byte_buffer_reader_init");
decltype(grpc_call_start_batch) RealStartBatch asm("__real_grpc_call_start_batch");
decltype(grpc_call_start_batch) StartBatch asm("__wrap_grpc_call_start_batch");
decltype(sendmsg) RealSend asm("__real_sendmsg");
decltype(sendmsg) Send asm("__wrap_sendmsg");

ssize_t Receive(int socket, msghdr* message, int flags) {
  const ssize_t count = RealReceive(socket, message, flags);
  Release(&received_bytes);
  return count;
}

int StartReading(grpc_byte_buffer_reader* reader, grpc_byte_buffer* buffer) {
  Acquire(&received_bytes);
  return RealStartReading(reader, buffer);
}

grpc_call_error StartBatch(grpc_call* call, const grpc_op* operations, size_t count, void* tag,
                           void* reserved) {
  Release(&bytes_to_send);
  return RealStartBatch(call, operations, count, tag, reserved);
}

ssize_t Send(int socket, const msghdr* message, int flags) {
  Acquire(&bytes_to_send);
  return RealSend(socket, message, flags);
}

}  // namespace joist::test
