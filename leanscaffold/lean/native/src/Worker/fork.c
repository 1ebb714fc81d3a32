// The system calls of the fork server, on 64-bit Linux. Lean's bundled compiler has no C library headers.
#include <lean/lean.h>

enum {
    SYS_CLONE3 = 435, CLONE_NEWNS = 0x20000, CLONE_CHILD_SETTID = 0x1000000, CLONE_NEWIPC = 0x8000000,
    CLONE_NEWUSER = 0x10000000, CLONE_NEWPID = 0x20000000, SIGNAL_KILL = 9, SIGNAL_CHILD = 17,
    PR_SET_PDEATHSIG = 1, PR_GET_TID_ADDRESS = 40, CAPABILITY_VERSION = 0x20080522, WRITE_ONLY = 1, CREATE_APPEND = 02101,
    READ_ONLY_MOUNT = 1,
};

struct io_vector { void *base; size_t size; };
struct message_header {
    void *name; unsigned name_size; struct io_vector *vectors; size_t vector_count;
    void *control; size_t control_size; int flags;
};
struct descriptor_message { size_t size; int level, type, descriptor; };
struct clone_arguments { uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls; };

long syscall(long, ...), recvmsg(int, struct message_header *, int), write(int, const void *, size_t);
int open(const char *, int, ...), close(int), dup2(int, int), fork(void), prctl(int, ...), capset(void *, void *);
int mount(const char *, const char *, const char *, unsigned long, const void *);
int setenv(const char *, const char *, int), snprintf(char *, size_t, const char *, ...);
unsigned getuid(void), getgid(void);
void *sysv_signal(int, void *), _exit(int);

static void require(bool condition) {
    if (!condition) _exit(1);
}

// Receives a socket, and one byte that is 1 if the child is going to run untrusted code.
static int receive_descriptor(char *untrusted) {
    struct io_vector vector = {untrusted, 1};
    struct descriptor_message control = {0};
    struct message_header header = {0, 0, &vector, 1, &control, sizeof control, 0};
    if (recvmsg(0, &header, 0) <= 0 || !header.control_size) _exit(0);
    return control.descriptor;
}

// Forks into new namespaces. The child is process 1 of its PID namespace, so it can signal no other
// process, and its children are killed when it exits.
static long fork_isolated(void) {
    struct clone_arguments arguments = {CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC};
    arguments.exit_signal = SIGNAL_CHILD;
    // The C library caches the thread ID, and only its own fork() would update that.
    if (!prctl(PR_GET_TID_ADDRESS, &arguments.child_tid)) arguments.flags |= CLONE_CHILD_SETTID;
    return syscall(SYS_CLONE3, &arguments, sizeof arguments);
}

static void write_proc_file(const char *path, const char *format, unsigned id) {
    char text[32];
    int size = snprintf(text, sizeof text, format, id, id), descriptor = open(path, WRITE_ONLY);
    require(descriptor >= 0 && write(descriptor, text, size) == size);
    close(descriptor);
}

// Gives the child a private directory, hides another, and then drops the capabilities that it has in its namespaces.
static void isolate_child(unsigned user_id, unsigned group_id, const char *private_directory, const char *hidden_directory) {
    write_proc_file("/proc/self/setgroups", "deny", 0);
    write_proc_file("/proc/self/uid_map", "%u %u 1", user_id);
    write_proc_file("/proc/self/gid_map", "%u %u 1", group_id);
    require(!mount("tmpfs", private_directory, "tmpfs", 0, "size=1g"));
    require(!hidden_directory || !mount("tmpfs", hidden_directory, "tmpfs", READ_ONLY_MOUNT, 0));
    uint32_t header[2] = {CAPABILITY_VERSION, 0}, capabilities[6] = {0};
    require(!capset(header, capabilities));
}

lean_object *leanscaffold_fork_children(uint8_t isolate, b_lean_obj_arg private_directory, b_lean_obj_arg input_directory) {
    unsigned user_id = getuid(), group_id = getgid();
    sysv_signal(SIGNAL_CHILD, (void *)1); // SIG_IGN: children are reaped automatically
    for (;;) {
        char untrusted;
        int socket = receive_descriptor(&untrusted);
        if (isolate ? fork_isolated() : fork()) {
            close(socket);
            continue;
        }
        sysv_signal(SIGNAL_CHILD, 0);
        prctl(PR_SET_PDEATHSIG, SIGNAL_KILL);
        require(dup2(socket, 0) == 0 && dup2(socket, 1) == 1);
        close(socket);
        const char *hidden_directory = untrusted ? lean_string_cstr(input_directory) : 0;
        if (isolate) isolate_child(user_id, group_id, lean_string_cstr(private_directory), hidden_directory);
        lean_init_task_manager(); // the parent's threads do not exist in the child
        require(write(0, "\n", 1) == 1); // the kernel attaches our process ID to this
        return lean_box(0);
    }
}

lean_object *leanscaffold_redirect_output(b_lean_obj_arg directory) {
    const char *names[] = {"accesses", "stdout", "stderr"};
    char path[4096];
    for (int index = 2; index >= 0; index--) {
        snprintf(path, sizeof path, "%s/%s", lean_string_cstr(directory), names[index]);
        int descriptor = open(path, CREATE_APPEND, 0600);
        require(descriptor >= 0 && (!index || dup2(descriptor, index) == index));
        close(descriptor);
    }
    setenv("LEANSCAFFOLD_ACCESS_LOG", path, 1);
    return lean_box(0);
}

// Reference counting would touch a page of a compiled file for each element. Persistent objects need none.
lean_object *leanscaffold_append_persistent(b_lean_obj_arg first, lean_obj_arg second) {
    size_t first_size = lean_array_size(first), second_size = lean_array_size(second);
    require(!lean_has_rc(first));
    lean_mark_persistent(second);
    lean_object *result = lean_alloc_array(first_size + second_size, first_size + second_size);
    __builtin_memcpy(lean_array_cptr(result), lean_array_cptr(first), first_size * sizeof first);
    __builtin_memcpy(lean_array_cptr(result) + first_size, lean_array_cptr(second), second_size * sizeof second);
    result->m_rc = 0;
    return result;
}

lean_object *leanscaffold_send_bytes(b_lean_obj_arg bytes) {
    for (size_t offset = 0; offset < lean_sarray_size(bytes);) {
        long count = write(0, lean_sarray_cptr(bytes) + offset, lean_sarray_size(bytes) - offset);
        require(count > 0);
        offset += count;
    }
    return lean_box(0);
}
