/* Squares some numbers with the kernel in a file, which may be HSAIL or OpenCL C.
 *
 *     lanewise run -- cc squares.c -o squares -lokra_x86_64
 *     lanewise run -- ./squares squares.hsail
 */
#include <okra.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10 };

static void check(okra_status_t status) {
    if (status == OKRA_SUCCESS) return;
    fprintf(stderr, "status %d: %s\n", status, okra_get_last_error());
    exit(1);
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    char *source = NULL;
    size_t room = 0;
    if (!file || getdelim(&source, &room, 0, file) < 0) {
        fprintf(stderr, "usage: %s KERNEL-FILE\n", argv[0]);
        return 2;
    }
    fclose(file);

    okra_context_t *context;
    okra_kernel_t *kernel;
    check(okra_get_context(&context));
    check(okra_create_kernel(context, source, "&run", &kernel));
    free(source);

    float in[COUNT], out[COUNT];
    for (int i = 0; i < COUNT; i++) in[i] = i;
    check(okra_push_pointer(kernel, out));
    check(okra_push_pointer(kernel, in));
    okra_range_t range = {.dimension = 1, .global_size = {COUNT}};
    check(okra_execute_kernel(context, kernel, &range));
    for (int i = 0; i < COUNT; i++) printf("%.1f\n", out[i]);

    check(okra_dispose_kernel(kernel));
    check(okra_dispose_context(context));
}
