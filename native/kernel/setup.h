/*
 * The part of init.c for a guest with the user's programs, inputs or modules, or with a disk. What there is to do lies
 * in /upset, as src/experiments/kernel/guest/contents.ts has put it there.
 */
#include <dirent.h>
#include <ftw.h>
#include <linux/random.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#define INPUTS "/upset/inputs"
#define DEVICE "/dev/pmem0"

enum { MOST_HANDED_PAGES = 256, MOST_OPEN_FOLDERS = 16, DEVICE_TRIES = 100, DEVICE_WAIT_US = 50000 };
/* The bits of the mailbox's `rehearsal`. */
enum { SHOWS_OUTPUT = 1, IS_DISTURBED = 2 };
/* Far less than a second, so that a date in seconds stays the same, as it does after a harmless fault. */
enum { DISTURBANCE_US = 20000 };

static int disk = -1;

/* Its end, if it is too long. */
static void hand_over_file(const char *name, const char *path) {
  struct symbol_page *all = pages(MOST_HANDED_PAGES, MAP_PRIVATE);
  int file = open(path, O_RDONLY);
  lseek(file, -(off_t)(MOST_HANDED_PAGES * sizeof all->text), SEEK_END);
  for (uint32_t i = 0; i < MOST_HANDED_PAGES; i++) {
    ssize_t length = read(file, all[i].text, sizeof all->text);
    if (length <= 0) break;
    all[i].index = i;
    all[i].length = length;
    label(all[i].label, name);
  }
  close(file);
}

/* From a file in which each ends with a NUL. Null at its end. */
static char *next_word(FILE *file) {
  char *word = NULL;
  size_t size = 0;
  return getdelim(&word, &size, '\0', file) < 0 ? NULL : word;
}

static void list_sections(const char *module, FILE *list) {
  char *path;
  check(asprintf(&path, "/sys/module/%s/sections", module) > 0, "asprintf");
  DIR *sections = opendir(path);
  check(sections != NULL, "/sys/module (the kernel needs CONFIG_SYSFS)");
  for (struct dirent *entry; (entry = readdir(sections));) {
    char address[32] = "";
    int file = openat(dirfd(sections), entry->d_name, O_RDONLY);
    if (read(file, address, sizeof address - 1) > 0) fprintf(list, "%s %s %s", module, entry->d_name, address);
    close(file);
  }
  closedir(sections);
}

static void load_modules(void) {
  FILE *wanted = fopen("/upset/modules", "r"), *sections = fopen("/upset/sections", "w");
  check(wanted && sections, "/upset/modules");
  for (char *name; (name = next_word(wanted));) {
    char *path, *failure;
    check(asprintf(&path, "/upset/%s.ko", name) > 0, "asprintf");
    check(asprintf(&failure, "cannot load the module %s", name) > 0, "asprintf");
    int file = open(path, O_RDONLY);
    check(syscall(SYS_finit_module, file, next_word(wanted), 0) == 0, failure);
    close(file);
    unlink(path);
    list_sections(name, sections);
  }
  fclose(wanted);
  fclose(sections);
  hand_over_file("section", "/upset/sections");
}

static bool has_disk(void) { return access("/disk", F_OK) == 0; }

/* upset writes the file system into the disk when init next stops. */
static void set_up_kernel(void) {
  mount("sys", "/sys", "sysfs", 0, NULL);
  load_modules();
  if (!has_disk()) return;
  for (int i = 0; i < DEVICE_TRIES && access(DEVICE, F_OK) != 0; i++) usleep(DEVICE_WAIT_US);
  check(access(DEVICE, F_OK) == 0, "no disk (the kernel needs CONFIG_X86_PMEM_LEGACY and CONFIG_BLK_DEV_PMEM)");
}

/* Into the current folder. */
static int copy_input(const char *from, const struct stat *status, int kind, struct FTW *place) {
  if (place->level == 0) return 0;
  const char *to = from + sizeof INPUTS;
  if (kind == FTW_D) return mkdir(to, status->st_mode);
  if (kind == FTW_SL) {
    char target[PAGE] = "";
    return readlink(from, target, sizeof target - 1) < 0 ? -1 : symlink(target, to);
  }
  int source = open(from, O_RDONLY), copy = open(to, O_WRONLY | O_CREAT | O_EXCL, status->st_mode);
  ssize_t sent;
  while ((sent = sendfile(copy, source, NULL, status->st_size)) > 0) continue;
  return sent < 0 ? -1 : close(source) | close(copy);
}

/* With the name that run_pass gives it. */
static void make_working_folder(int pass, unsigned cpu) {
  char folder[32], on_disk[32];
  sprintf(folder, "/tmp/%d-%u", pass, cpu);
  sprintf(on_disk, "/disk/%d-%u", pass, cpu);
  check(has_disk() ? mkdir(on_disk, 0755) == 0 && symlink(on_disk, folder) == 0 : mkdir(folder, 0755) == 0, folder);
  check(chdir(folder) == 0, folder);
  check(nftw(INPUTS, copy_input, MOST_OPEN_FOLDERS, FTW_PHYS) == 0, "cannot copy the inputs");
  check(chdir("/") == 0, "/");
}

static void mount_disk(void) {
  check(mount(DEVICE, "/disk", "ext4", 0, NULL) == 0, "cannot mount the disk (the kernel needs CONFIG_EXT4_FS)");
}

/* The guest has no source of chance, and a program that asks for random bytes would wait for one. */
static void credit_entropy(void) {
  int bits = 512, device = open("/dev/urandom", O_RDONLY);
  ioctl(device, RNDADDTOENTCNT, &bits);
  close(device);
}

static void add_usual_names(void) {
  static const char *const LINKS[][2] = {
      {"/proc/self/fd", "/dev/fd"}, {"fd/0", "/dev/stdin"}, {"fd/1", "/dev/stdout"}, {"fd/2", "/dev/stderr"}};
  for (size_t i = 0; i < sizeof LINKS / sizeof *LINKS; i++) {
    if (symlink(LINKS[i][0], LINKS[i][1]) != 0) return; /* The kernel has no /dev. */
  }
  mkdir("/dev/shm", 01777);
}

static void set_up_workload(void) {
  FILE *environment = fopen("/upset/environment", "r");
  check(environment != NULL, "/upset/environment");
  for (char *variable; (variable = next_word(environment));) putenv(variable);
  fclose(environment);
  add_usual_names();
  credit_entropy();

  mode_t usual_mask = umask(0);
  if (has_disk()) mount_disk();
  /* Only several cores have a second pass. */
  for (int pass = 1; pass <= (mailbox->copies > 1 ? 2 : 1); pass++) {
    for (unsigned cpu = 0; cpu < mailbox->copies; cpu++) make_working_folder(pass, cpu);
  }
  umask(usual_mask);
  if (!has_disk()) return;
  /* So that the workload has to read its inputs from the disk. */
  check(umount("/disk") == 0, "umount");
  mount_disk();
  disk = open("/disk", O_RDONLY | O_CLOEXEC);
}

/* Does to the clock and to random numbers what a harmless fault can. */
static void before_pass(void) {
  if (!(mailbox->rehearsal & IS_DISTURBED)) return;
  usleep(DISTURBANCE_US);
  int device = open("/dev/urandom", O_RDONLY);
  ioctl(device, RNDRESEEDCRNG);
  close(device);
}

static void after_pass(void) {
  if (disk >= 0 && !mailbox->is_late) syncfs(disk);
  if (mailbox->rehearsal & SHOWS_OUTPUT) hand_over_file("output", "/tmp/1-0.output");
}
