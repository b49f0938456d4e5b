/* The analyses that need no access history. The checker passes each event to them before it acts on it. */
#pragma once

#include "model/protocol/instr.h"

struct checker;
struct thread;

void analyses_create(struct checker *checker);
void analyses_free(struct checker *checker);
void analyses_record_start(struct checker *checker, struct thread *thread, const struct instr *instr);
void analyses_record_end(struct checker *checker, struct thread *thread, const struct instr *instr);
void analyses_record_served(struct checker *checker, const struct thread *thread, const struct mem_txn *txn);
