/*
 * Saves and restores a guest inside QEMU, and keeps its translated code. QEMU drops a translation when the guest
 * writes to its bytes, so all that it holds are right for the RAM as it is. That stays true if a restore drops those
 * of the bytes that it changes. src/experiments/kernel/qemu/restorer.ts gives the orders, which QEMU's main thread
 * carries out while the guest is stopped.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin.h"
#include "qemu-internals.h"

enum order { SAVE, RESTORE, COMPARE, LOOK_AHEAD };
enum { MOST_CHECKPOINTS = 256, MOST_SMALL_BLOCKS = 32, MOST_KEPT_PAGES = 1 << 15, LINE = 64 };
/* A stream of device state begins with a magic number and a version, which a load does not expect. */
enum { STREAM_HEADER = 8 };
/* Of the flash chips of Arm's board. upset has QEMU refuse every write to them. */
enum { FLASH_BYTES = 64 << 20 };

/* What a page holds from one checkpoint on. */
struct version {
  const struct version *earlier;
  unsigned checkpoint;
  uint8_t bytes[PAGE];
};

struct pages {
  uint32_t *numbers;
  size_t count;
};

/* Checkpoints lie along one fault-free run. The first is the guest as it was saved at its boot. */
static struct checkpoint {
  int devices;
  struct pages changed;
} checkpoints[MOST_CHECKPOINTS];
static unsigned checkpoint_count;
static const uint8_t *saved_ram;
static const struct version **versions;
static size_t kept_pages;

/* The RAM is that of the checkpoint `base`, but for the suspect pages. */
static unsigned base;
static struct pages suspects;
static bool *is_suspect;

struct block {
  uint8_t *host;
  /* Where it lies among QEMU's blocks. */
  uint64_t start, length;
  const uint8_t *saved;
};
static struct block main_block;
static struct region *main_region;
/* The firmware's, which only a guest that runs wild changes. */
static struct block small_blocks[MOST_SMALL_BLOCKS];
static size_t small_block_count;

static bool is_tracing;
static unsigned watches_built_in;
/* Reports of accesses slow a run down, but getting rid of them costs every translation. So they may linger. */
static unsigned runs_without_reports, most_runs_without_reports;

/* The thread that executes the guest signals the first, and the main thread the second. */
static int hold_wanted, hold_granted;
static bool is_held;

static void drop_translations(const struct block *block, uint64_t offset, uint64_t length) {
  tb_invalidate_phys_range(block->start + offset, block->start + offset + length);
}

static void put_back_page(const struct block *block, uint64_t offset, const uint8_t *wanted) {
  uint8_t *page = block->host + offset;
  if (memcmp(page, wanted, PAGE) == 0) return;
  size_t start = 0, end = PAGE;
  while (memcmp(page + start, wanted + start, LINE) == 0) start += LINE;
  while (memcmp(page + end - LINE, wanted + end - LINE, LINE) == 0) end -= LINE;
  memcpy(page + start, wanted + start, end - start);
  drop_translations(block, offset + start, end - start);
}

static const uint8_t *page_at(uint32_t number, unsigned checkpoint) {
  const struct version *version = versions[number];
  while (version && version->checkpoint > checkpoint) version = version->earlier;
  return version ? version->bytes : saved_ram + (uint64_t)number * PAGE;
}

static bool is_page_as_at(uint32_t number, unsigned checkpoint) {
  return memcmp(ram + (uint64_t)number * PAGE, page_at(number, checkpoint), PAGE) == 0;
}

static void suspect(uint32_t number) {
  if (!is_suspect[number]) suspects.numbers[suspects.count++] = number;
  is_suspect[number] = true;
}

/* Afterwards, no page but the suspects can differ from that of the checkpoint. */
static void find_suspects(unsigned checkpoint) {
  struct dirty_bitmap *dirty = cpu_physical_memory_snapshot_and_clear_dirty(main_region, 0, ram_size, DIRTY_MEMORY_VGA);
  for (uint64_t offset = 0; offset < ram_size; offset += PAGE) {
    if (cpu_physical_memory_snapshot_get_dirty(dirty, main_block.start + offset, PAGE)) suspect(offset / PAGE);
  }
  free(dirty);
  unsigned first = base < checkpoint ? base : checkpoint, last = base + checkpoint - first;
  for (unsigned each = first + 1; each <= last; each++) {
    for (size_t i = 0; i < checkpoints[each].changed.count; i++) suspect(checkpoints[each].changed.numbers[i]);
  }
}

static void rebase(unsigned checkpoint) {
  while (suspects.count > 0) is_suspect[suspects.numbers[--suspects.count]] = false;
  base = checkpoint;
}

static bool are_small_blocks_as_saved(void) {
  for (const struct block *block = small_blocks; block < small_blocks + small_block_count; block++) {
    if (memcmp(block->host, block->saved, block->length) != 0) return false;
  }
  return true;
}

static struct stream *stream_on(int fd, off_t position, struct stream *(*open)(struct channel *)) {
  lseek(fd, position, SEEK_SET);
  struct channel *channel = qio_channel_file_new_fd(dup(fd));
  struct stream *stream = open(channel);
  object_unref(channel);
  return stream;
}

/* Gives a file in memory, or -1. */
static int save_devices(void) {
  int fd = memfd_create("upset-devices", MFD_CLOEXEC);
  if (fd < 0) return -1;
  struct stream *stream = stream_on(fd, 0, qemu_file_new_output);
  int failure = qemu_save_device_state(stream);
  if (qemu_fclose(stream) >= 0 && !failure) return fd;
  close(fd);
  return -1;
}

/* As in loadvm, a reset comes first: saved state leaves out whatever is as a reset leaves it. */
static bool load_devices(int fd) {
  struct stream *stream = stream_on(fd, STREAM_HEADER, qemu_file_new_input);
  /* Otherwise QEMU builds its map of memory anew for every window that a device moves. */
  memory_region_transaction_begin();
  qemu_system_reset(SHUTDOWN_CAUSE_SNAPSHOT_LOAD);
  int failure = qemu_load_device_state(stream);
  memory_region_transaction_commit();
  qemu_fclose(stream);
  return !failure;
}

/* Without the host's clocks, which open the section "timer". No guest sees them while time goes by instructions. */
static uint8_t *read_devices(int fd, off_t length) {
  static const char name[] = "\5timer";
  enum { INSTANCE_AND_VERSION = 8, HOST_CLOCKS = 24 };
  uint8_t *bytes = malloc(length);
  if (pread(fd, bytes, length, 0) != length) abort();
  uint8_t *timer = memmem(bytes, length, name, strlen(name));
  if (timer) memset(timer + strlen(name) + INSTANCE_AND_VERSION, 0, HOST_CLOCKS);
  return bytes;
}

static bool are_devices_as_in(int saved) {
  int present = save_devices();
  off_t length = lseek(saved, 0, SEEK_END);
  bool are_same = lseek(present, 0, SEEK_END) == length;
  if (are_same) {
    uint8_t *then = read_devices(saved, length), *now = read_devices(present, length);
    are_same = memcmp(then, now, length) == 0;
    free(then);
    free(now);
  }
  close(present);
  return are_same;
}

static int note_block(struct ram_block *found, void *) {
  struct block block = {qemu_ram_get_host_addr(found), qemu_ram_get_offset(found), qemu_ram_get_used_length(found), 0};
  if (block.host == ram) {
    main_block = block;
    return 0;
  }
  if (block.length >= FLASH_BYTES) return 0;
  if (small_block_count == MOST_SMALL_BLOCKS || block.length % PAGE != 0) return 1;
  block.saved = memcpy(malloc(block.length), block.host, block.length);
  small_blocks[small_block_count++] = block;
  return 0;
}

/* For a guest that has just been loaded as it was saved. */
static bool start_tracking(void) {
  uint64_t offset;
  find_ram();
  if (qemu_ram_foreach_block(note_block, NULL) != 0) return false;
  main_region = memory_region_from_host(ram, &offset);
  /* No display is there to want this log for itself. */
  memory_region_set_log(main_region, true, DIRTY_MEMORY_VGA);
  find_suspects(0);
  rebase(0);
  return true;
}

static bool save_pages(unsigned checkpoint) {
  if (base != checkpoint - 1 || !are_small_blocks_as_saved()) return false;
  find_suspects(base);
  if (kept_pages + suspects.count > MOST_KEPT_PAGES) return false;
  struct pages *changed = &checkpoints[checkpoint].changed;
  changed->numbers = malloc(suspects.count * sizeof *changed->numbers);
  for (size_t i = 0; i < suspects.count; i++) {
    uint32_t number = suspects.numbers[i];
    if (is_page_as_at(number, base)) continue;
    struct version *version = malloc(sizeof *version);
    version->earlier = versions[number];
    version->checkpoint = checkpoint;
    memcpy(version->bytes, ram + (uint64_t)number * PAGE, PAGE);
    versions[number] = version;
    changed->numbers[changed->count++] = number;
  }
  kept_pages += changed->count;
  rebase(checkpoint);
  return true;
}

static bool save(unsigned checkpoint) {
  int devices = save_devices();
  if (devices >= 0 && (checkpoint == 0 ? start_tracking() : save_pages(checkpoint))) {
    checkpoints[checkpoint_count++].devices = devices;
    return true;
  }
  close(devices);
  return false;
}

/* The one instruction that a watch needs a callback on, if one is enough. */
static uint64_t instruction_of(const struct watch *watch) {
  return watch->watching == BYTES ? watch->only_at : watch->address;
}

static void drop_translations_for(const struct watch *watch) {
  if (instruction_of(watch)) drop_translations(&main_block, instruction_of(watch), 1);
  /* The probe writes to watched bytes behind QEMU's back. */
  if (watch->watching == BYTES && watch->address) drop_translations(&main_block, watch->address, watch->length);
}

static bool restore(unsigned checkpoint) {
  if (!load_devices(checkpoints[checkpoint].devices)) return false;
  find_suspects(checkpoint);
  for (size_t i = 0; i < suspects.count; i++) {
    put_back_page(&main_block, (uint64_t)suspects.numbers[i] * PAGE, page_at(suspects.numbers[i], checkpoint));
  }
  rebase(checkpoint);
  for (const struct block *block = small_blocks; block < small_blocks + small_block_count; block++) {
    for (uint64_t at = 0; at < block->length; at += PAGE) put_back_page(block, at, block->saved + at);
  }
  while (watches_built_in > 0) drop_translations_for(&probe->watches[--watches_built_in]);
  forget_last_accesses();
  runs_without_reports++;
  return true;
}

static bool is_as_at(unsigned checkpoint) {
  find_suspects(checkpoint);
  for (size_t i = 0; i < suspects.count; i++) {
    if (!is_page_as_at(suspects.numbers[i], checkpoint)) return false;
  }
  return are_small_blocks_as_saved() && are_devices_as_in(checkpoints[checkpoint].devices);
}

/* An instruction takes a nanosecond. A stopped guest's clock is off, and would show no timer. */
static bool has_no_timer_within(int64_t instructions) {
  qemu_clock_enable(QEMU_CLOCK_VIRTUAL, true);
  int64_t deadline = qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);
  qemu_clock_enable(QEMU_CLOCK_VIRTUAL, false);
  return deadline < 0 || deadline > instructions;
}

static bool carry_out(enum order order, uint32_t number) {
  if (order == LOOK_AHEAD) return has_no_timer_within(number);
  if (order == SAVE) return number == checkpoint_count && number < MOST_CHECKPOINTS && save(number);
  return number < checkpoint_count && (order == RESTORE ? restore(number) : is_as_at(number));
}

static void on_order(void *) {
  uint32_t order[2];
  if (read(FD_ORDERS, order, sizeof order) != sizeof order) _exit(1);
  uint8_t answer = carry_out(order[0], order[1]);
  if (write(FD_ORDERS, &answer, 1) != 1) _exit(1);
}

/* A request from the guest's own thread would leave it idle for a moment, and QEMU would move the clock on. */
static void on_hold_wanted(void *) {
  eventfd_t count;
  if (eventfd_read(hold_wanted, &count) != 0) return;
  /* The guest's thread goes on to the end of its block, and then waits for the lock that this one holds. */
  for (int cpu = 0; qemu_get_cpu(cpu); cpu++) cpu_exit(qemu_get_cpu(cpu));
  eventfd_write(hold_granted, 1);
  vm_stop(RUN_STATE_PAUSED);
}

/* The main thread hears nothing while it is stopping the guest for another reason. */
void hold_in_place(void) {
  eventfd_t count;
  if (is_held) return;
  is_held = true;
  eventfd_write(hold_wanted, 1);
  while (poll(&(struct pollfd){.fd = hold_granted, .events = POLLIN}, 1, 1) != 1) {
    if (is_pausing() && eventfd_read(hold_wanted, &count) == 0) return;
  }
  eventfd_read(hold_granted, &count);
}

/* Has code translated again where this run needs other callbacks than it has. */
static void prepare_translations(void) {
  bool needs_reports = false;
  for (; watches_built_in < probe->watch_count; watches_built_in++) {
    const struct watch *watch = &probe->watches[watches_built_in];
    drop_translations_for(watch);
    needs_reports |= !instruction_of(watch);
  }
  if (needs_reports) runs_without_reports = 0;
  bool reports = needs_reports || (reports_all_accesses && runs_without_reports <= most_runs_without_reports);
  if (reports == reports_all_accesses && is_tracing == (probe->epoch != 0)) return;
  reports_all_accesses = reports;
  is_tracing = probe->epoch != 0;
  tb_flush(qemu_get_cpu(0));
}

/*
 * The gdb stub drops every translation when it hears of a breakpoint, unless QEMU seems not to be translating at all.
 * These two hear of it just before the stub, and just after.
 */
static void before_stub(void *, bool is_running, int state) {
  is_held = false;
  if (is_running) prepare_translations();
  else if (state == RUN_STATE_DEBUG) tcg_allowed = false;
}

static void after_stub(void *, bool, int) { tcg_allowed = true; }

/* QEMU's own drops every translation as well. */
static int after_loading_cpu(void *cpu, int) {
  tlb_flush(cpu);
  return 0;
}

const char *missing_internal(void) {
#define CHECK(name) \
  if (!&name) return #name;
  NEEDED_INTERNALS(CHECK)
  if (!&vmstate_x86_cpu && !&vmstate_ppc_cpu && !&vmstate_arm_cpu) return "the description of its processor";
  bool is_as_known = strcmp(vmstate_cpu_common.name, "cpu_common") == 0 && vmstate_cpu_common.post_load;
  return is_as_known ? NULL : "vmstate_cpu_common";
}

bool install_restore(bool may_reports_linger) {
  enum { LINGERING_RUNS = 24 };
  most_runs_without_reports = may_reports_linger ? LINGERING_RUNS : 0;
  size_t page_count = ram_size / PAGE;
  saved_ram = mmap(NULL, ram_size, PROT_READ, MAP_SHARED, FD_SAVED_RAM, 0);
  versions = calloc(page_count, sizeof *versions);
  is_suspect = calloc(page_count, sizeof *is_suspect);
  suspects.numbers = calloc(page_count, sizeof *suspects.numbers);
  hold_wanted = eventfd(0, EFD_NONBLOCK);
  hold_granted = eventfd(0, EFD_NONBLOCK);
  if (saved_ram == MAP_FAILED || !versions || !is_suspect || !suspects.numbers) return false;
  if (hold_wanted < 0 || hold_granted < 0) return false;

  uintptr_t hook_page = (uintptr_t)&vmstate_cpu_common.post_load & -(uintptr_t)PAGE;
  if (mprotect((void *)hook_page, PAGE, PROT_READ | PROT_WRITE) != 0) return false;
  vmstate_cpu_common.post_load = after_loading_cpu;
  /* At a stop, handlers are called from the highest rank down. The stub's is 0. */
  qemu_add_vm_change_state_handler_prio(before_stub, NULL, 1);
  qemu_add_vm_change_state_handler_prio(after_stub, NULL, -1);
  qemu_set_fd_handler(FD_ORDERS, on_order, NULL, NULL);
  qemu_set_fd_handler(hold_wanted, on_hold_wanted, NULL, NULL);
  return true;
}
