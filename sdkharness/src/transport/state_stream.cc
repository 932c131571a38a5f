#include "transport/state_stream.h"

#include "joist/model/bytes.h"
#include "joist/model/rpc.h"
#include "joist/model/state_batches.h"

namespace joist::internal {
namespace {

constexpr const char* kLost = "the state stream to the runner was lost";

void SetStateKey(const StateRequest& request, fn_pb::StateKey& key) {
  const auto set_side_input = [&](auto* side_input) {
    side_input->set_transform_id(request.transform_id);
    side_input->set_side_input_id(request.name);
    side_input->set_window(request.window);
  };
  const auto set_cell = [&](auto* cell) {
    cell->set_transform_id(request.transform_id);
    cell->set_user_state_id(request.name);
    cell->set_window(request.window);
    cell->set_key(request.key);
  };
  switch (request.kind) {
    case StateRequest::Kind::kIterableRest:
      return key.mutable_runner()->set_key(request.key);
    case StateRequest::Kind::kSideIterable:
      return set_side_input(key.mutable_iterable_side_input());
    case StateRequest::Kind::kSideMultimapKeys:
      return set_side_input(key.mutable_multimap_keys_side_input());
    case StateRequest::Kind::kSideMultimap:
      key.mutable_multimap_side_input()->set_key(request.key);
      return set_side_input(key.mutable_multimap_side_input());
    case StateRequest::Kind::kBag:
      return set_cell(key.mutable_bag_user_state());
    case StateRequest::Kind::kMultimapKeys:
      return set_cell(key.mutable_multimap_keys_user_state());
    case StateRequest::Kind::kMultimap:
      key.mutable_multimap_user_state()->set_map_key(request.map_key);
      return set_cell(key.mutable_multimap_user_state());
    case StateRequest::Kind::kOrderedList:
      // Python's runner would take an append's range for a part of the cell's name.
      if (request.operation != StateRequest::Operation::kAppend) {
        key.mutable_ordered_list_user_state()->mutable_range()->set_start(request.range_start);
        key.mutable_ordered_list_user_state()->mutable_range()->set_end(request.range_end);
      }
      return set_cell(key.mutable_ordered_list_user_state());
    default:
      throw HarnessError("the C++ harness has no such kind of state");
  }
}

fn_pb::StateRequest MessageFor(const StateRequest& request) {
  fn_pb::StateRequest message;
  SetStateKey(request, *message.mutable_state_key());
  if (request.operation == StateRequest::Operation::kGet) {
    message.mutable_get()->set_continuation_token(request.continuation);
  } else if (request.operation == StateRequest::Operation::kAppend) {
    message.mutable_append()->set_data(request.data);
  } else {
    message.mutable_clear();
  }
  return message;
}

fn_pb::StateRequest BatchOf(const std::vector<StateRequest>& requests) {
  fn_pb::StateRequest batch;
  batch.mutable_state_key()->mutable_runner()->set_key(kStateBatchKey);
  batch.mutable_get()->set_continuation_token(EncodeStateBatch(requests));
  return batch;
}

}  // namespace

StateStream::StateStream(const std::shared_ptr<grpc::Channel>& channel,
                         const std::string& worker_id)
    : stub_(fn_pb::BeamFnState::NewStub(channel)) {
  context_.AddMetadata(kWorkerIdKey, worker_id);
  stream_ = stub_->State(&context_);
}

EncodedPage StateStream::Read(const std::string& instruction_id, const StateRequest& request) {
  const std::lock_guard lock(mutex_);
  Send(instruction_id, MessageFor(request), /*has_more=*/false);
  fn_pb::StateResponse response = Receive();
  if (!response.error().empty()) throw HarnessError(response.error());
  return {std::move(*response.mutable_get()->mutable_data()), response.get().continuation_token()};
}

std::vector<std::string> StateStream::ReadSome(const std::string& instruction_id,
                                               const std::vector<StateRequest>& requests) {
  const std::lock_guard lock(mutex_);
  if (!accepts_batches_) return {};
  Send(instruction_id, BatchOf(requests), /*has_more=*/false);
  const fn_pb::StateResponse response = Receive();
  if (!response.error().empty()) throw HarnessError(response.error());
  std::vector<std::string> values;
  ByteReader in(response.get().data());
  while (!in.done()) values.emplace_back(in.GetBytes());
  if (!in.ok() || values.size() > requests.size()) throw HarnessError("its reply is malformed");
  return values;
}

void StateStream::Write(const std::string& instruction_id,
                        const std::vector<StateRequest>& requests) {
  const std::lock_guard lock(mutex_);
  const bool is_batch = accepts_batches_ && requests.size() > 1;
  const size_t messages = is_batch ? 1 : requests.size();
  for (size_t i = 0; i < messages; ++i) {
    Send(instruction_id, is_batch ? BatchOf(requests) : MessageFor(requests[i]), i + 1 < messages);
  }
  // Every reply is taken, even after an error, or the next call would get it.
  std::string error;
  for (size_t i = 0; i < messages; ++i) {
    const fn_pb::StateResponse response = Receive();
    if (error.empty()) error = response.error();
  }
  if (!error.empty()) throw HarnessError(error);
}

void StateStream::Send(const std::string& instruction_id, fn_pb::StateRequest message,
                       bool has_more) {
  message.set_id(std::to_string(++last_id_));
  message.set_instruction_id(instruction_id);
  grpc::WriteOptions options;
  if (has_more) options.set_buffer_hint();
  if (!stream_->Write(message, options)) throw HarnessError(kLost);
}

fn_pb::StateResponse StateStream::Receive() {
  fn_pb::StateResponse response;
  if (!stream_->Read(&response)) throw HarnessError(kLost);
  accepts_batches_ = context_.GetServerInitialMetadata().contains(kAcceptsStateBatches);
  return response;
}

}  // namespace joist::internal
