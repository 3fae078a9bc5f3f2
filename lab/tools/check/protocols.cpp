#include "protocols.hpp"

namespace pvlab::check {

std::vector<Subject> protocol_subjects() {
  return {StealRecordCheck<CheckMachine>::subject(), MailboxCheck<CheckMachine>::subject()};
}

}  // namespace pvlab::check
