// Preloaded into Lean on Linux, this logs what a module reads: each record is a kind, a name and a null byte.
// Kinds: F is a path, V an environment variable, X a program, and D a change of directory.
// Preloaded into Lake, it can pause it before the first source file that is not a dependency's.
// Lean's bundled compiler has no C library headers.

#ifdef __x86_64__
#define SYS_STATX 332
#else
#define SYS_STATX 291
#endif
#define NEXT_DEFINITION(name) ({ static void *next; if (!next) next = dlsym((void *)-1, #name); (__typeof__(name) *)next; })

typedef __SIZE_TYPE__ size_t;
extern char **environ;
void *dlsym(void *, const char *);
char *strstr(const char *, const char *), *canonicalize_file_name(const char *);
int openat(int, const char *, int, ...), close(int), *__errno_location(void);
long writev(int, const void *, int);
size_t strlen(const char *);

static char *find_environment_variable(const char *name) {
    for (char **assignment = environ; assignment && *assignment; assignment++) {
        size_t size = 0;
        while (name[size] && name[size] == (*assignment)[size]) size++;
        if (!name[size] && (*assignment)[size] == '=') return *assignment + size + 1;
    }
    return 0;
}

// Opening the FIFO blocks until the run that needs this Lake opens it too.
static void pause_before_source(const char *path) {
    size_t size = strlen(path);
    if (*path != '/' || size < 5 || !strstr(path + size - 5, ".lean")) return;
    if (strstr(path, "/.lake/packages/") || strstr(path, "/lakefile.lean")) return;
    const char *fifo = find_environment_variable("LEANSCAFFOLD_PAUSE_FIFO");
    if (fifo) close(openat(-100, fifo, 0));
}

static void log_access(char kind, const char *name) {
    if (name && kind == 'F') pause_before_source(name);
    // Importing opens tens of thousands of compiled files, whose changes are detected separately.
    if (!name || (kind == 'F' && strstr(name, "/lib/lean/"))) return;
    const char *path = find_environment_variable("LEANSCAFFOLD_ACCESS_LOG");
    int saved_errno = *__errno_location(), descriptor = path ? openat(-100, path, 02002101, 0600) : -1;
    if (descriptor >= 0) {
        struct { const void *base; size_t size; } parts[] = {{&kind, 1}, {name, strlen(name) + 1}};
        writev(descriptor, parts, 2);
        close(descriptor);
    }
    *__errno_location() = saved_errno;
}

#define WRAP(type, name, kind, parameters, ...) \
    __attribute__((visibility("default"))) type name parameters { log_access(kind, path); return NEXT_DEFINITION(name)(__VA_ARGS__); }
#define WRAP_STAT(name) \
    WRAP(int, name, 'F', (const char *path, void *result), path, result) \
    WRAP(int, name##64, 'F', (const char *path, void *result), path, result)
#define WRAP_VERSIONED_STAT(name) \
    WRAP(int, name, 'F', (int version, const char *path, void *result), version, path, result) \
    WRAP(int, name##64, 'F', (int version, const char *path, void *result), version, path, result)
#define WRAP_OPEN(name) \
    __attribute__((visibility("default"))) int name(const char *path, int flags, unsigned mode) { \
        if ((flags & 3) != 1) log_access('F', path); /* not for O_WRONLY */ \
        return openat(-100, path, flags, mode); \
    }

WRAP_OPEN(open)
WRAP_OPEN(open64)
WRAP_STAT(stat)
WRAP_STAT(lstat)
WRAP_VERSIONED_STAT(__xstat)
WRAP_VERSIONED_STAT(__lxstat)
WRAP(void *, fopen, 'F', (const char *path, const char *mode), path, mode)
WRAP(void *, fopen64, 'F', (const char *path, const char *mode), path, mode)
WRAP(void *, opendir, 'F', (const char *path), path)
WRAP(int, chdir, 'D', (const char *path), path)
WRAP(int, execvp, 'X', (const char *path, char *const *arguments), path, arguments)

#pragma GCC visibility push(default)

char *realpath(const char *path, char *buffer) {
    log_access('F', path);
    return buffer ? NEXT_DEFINITION(realpath)(path, buffer) : canonicalize_file_name(path);
}

char *getenv(const char *name) {
    log_access('V', name);
    return find_environment_variable(name);
}

// libuv calls statx this way.
long syscall(long number, long argument1, long argument2, long argument3, long argument4, long argument5, long argument6) {
    if (number == SYS_STATX && argument2 && *(const char *)argument2) log_access('F', (const char *)argument2);
    return NEXT_DEFINITION(syscall)(number, argument1, argument2, argument3, argument4, argument5, argument6);
}
