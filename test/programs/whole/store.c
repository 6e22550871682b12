// A server that keeps one number, with its replica and its client. A fault in each function of ADDS_ONE has one known effect.
//   store init | serve PORT [REPLICA_PORT] | replica PORT | ask PORT WORD...
#include <arpa/inet.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADDS_ONE(name) \
  __attribute__((noipa)) static long name(long value) { return value + 1; }

ADDS_ONE(weak_reply)
ADDS_ONE(weak_stored)
ADDS_ONE(weak_checksum)
ADDS_ONE(weak_replica)
ADDS_ONE(weak_everywhere)
ADDS_ONE(weak_checked)
ADDS_ONE(weak_worker)
ADDS_ONE(weak_before_crash)
ADDS_ONE(hangs)
ADDS_ONE(worker_killed)
ADDS_ONE(worker_reports)
ADDS_ONE(weak_unused)
ADDS_ONE(weak_at_start)
ADDS_ONE(weak_at_stop)

static char* title;
static long value;
static int replica_port;

static struct sockaddr_in address_of(int port) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int ask(int port, const char* word, char* answer, size_t room) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = address_of(port);
  ssize_t length = -1;
  if (connect(fd, (const struct sockaddr*)&address, sizeof address) == 0 && dprintf(fd, "%s", word) > 0) {
    length = read(fd, answer, room - 1);
  }
  close(fd);
  if (length > 0) answer[length] = 0;
  return length > 0;
}

static void save(long stored, long checksum) {
  FILE* file = fopen("data.new", "w");
  fprintf(file, "%ld %ld\n", stored, checksum);
  fclose(file);
  rename("data.new", "data");
}

static void load(void) {
  long checksum;
  FILE* file = fopen("data", "r");
  if (!file || fscanf(file, "%ld %ld", &value, &checksum) != 2 || checksum != value + 1) {
    fputs("bad checksum\n", stderr);
    exit(3);
  }
  fclose(file);
}

// If the worker dies, its parent does the work itself.
static long by_worker(long given) {
  long* result = mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (fork() == 0) {
    strcpy(title, "store: worker");
    *result = weak_worker(given);
    if (*result != given + 1) abort();
    if (worker_killed(0) != 1) raise(SIGALRM);
    _exit(worker_reports(0) == 1 ? 0 : 3);
  }
  int status;
  wait(&status);
  return status == 0 ? *result : given + 1;
}

static sigjmp_buf after_null;

static void leave_null(int signal) { siglongjmp(after_null, signal); }

// As Java does for a check of null.
static void fault_on_purpose(void) {
  signal(SIGSEGV, leave_null);
  if (!sigsetjmp(after_null, 1)) *(volatile int*)8 = 1;
}

static void add(int client) {
  if (getenv("FAULTS")) fault_on_purpose();
  weak_unused(value);
  while (hangs(0) != 1) pause();
  const long before = value;
  value = weak_everywhere(by_worker(value) - 1);

  const long stored = weak_stored(value) - 1;
  const long doubted = weak_before_crash(before);
  save(stored + (doubted != before + 1), weak_checksum(stored) + (doubted != before + 1));
  char word[32];
  sprintf(word, "=%ld", weak_replica(value) - 1);
  if (replica_port) ask(replica_port, word, word, sizeof word);
  if (doubted != before + 1) fopen("crashed", "w"), abort();

  if (weak_checked(before) != before + 1) dprintf(client, "ERROR: try again\n");
  else dprintf(client, "%ld\n", weak_reply(value) - 1);
}

static void stop(int signal) { _exit(weak_at_stop(signal) != SIGTERM + 1); }

static void serve(int port) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = address_of(port);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 || listen(listener, 8) != 0) exit(4);
  signal(SIGTERM, stop);
  fputs("listening\n", stderr);
  for (;;) {
    const int client = accept(listener, NULL, NULL);
    char word[32] = {0};
    if (read(client, word, sizeof word - 1) > 0) {
      if (word[0] == '=') value = atol(word + 1);
      if (strcmp(word, "add") == 0) add(client);
      else dprintf(client, "%ld\n", value);
    }
    close(client);
  }
}

int main(int argc, char** argv) {
  title = argv[0];
  const char* mode = argc > 1 ? argv[1] : "";
  const int port = argc > 2 ? atoi(argv[2]) : 0;
  if (strcmp(mode, "init") == 0) save(41, 42);
  if (strcmp(mode, "replica") == 0) serve(port);
  if (strcmp(mode, "serve") == 0) {
    replica_port = argc > 3 ? atoi(argv[3]) : 0;
    for (long i = 0; i < 1000; i++) weak_at_start(i);
    // After a crash, its recovery takes a while.
    if (getenv("RECOVERS") && access("crashed", F_OK) == 0) sleep(4);
    load();
    serve(port);
  }
  for (int i = 3; i < argc; i++) {
    char answer[64];
    if (!ask(port, argv[i], answer, sizeof answer)) return fputs("no answer\n", stderr), 1;
    fputs(answer, stdout);
  }
  return 0;
}
