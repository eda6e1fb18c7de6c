/* Finds lanewise's own Python and its libpython, from where this library lies:
 * PREFIX/lib/pythonX.Y/site-packages/lanewise/_built, or the same `_built` in a checkout, or a
 * folder within either. */

static char library_path[PATH_MAX], python_path[PATH_MAX];
static char package_folder[PATH_MAX]; /* Empty if the library has been copied out of it. */

__attribute__((format(printf, 2, 3))) static char *format_path(char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return path;
}

/* Cuts `levels` components off a path, and returns the last one cut. */
static const char *climb(char *path, int levels) {
    char *slash = NULL;
    while (levels-- && (slash = strrchr(path, '/'))) *slash = 0;
    return slash ? slash + 1 : "";
}

/* Reads the start of a file into PATH_MAX bytes. A missing file reads as empty. */
static char *read_start(const char *path, char *text) {
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, PATH_MAX - 1, file) : 0] = 0;
    if (file) fclose(file);
    return text;
}

/* The rest of the line after `marker`, up to any of `ends`; or NULL. */
static char *text_after(char *text, const char *marker, const char *ends) {
    char *found = strstr(text, marker);
    if (!found) return NULL;
    found += strlen(marker);
    found[strcspn(found, ends)] = 0;
    return found;
}

static bool choose_python(const char *path) {
    return path && path[0] == '/' && access(path, X_OK) == 0 && format_path(python_path, "%s", path);
}

/* The interpreter that an installer wrote into a script. A long or odd path goes through `sh`. */
static const char *script_interpreter(char *script) {
    char *found = text_after(script, "'''exec' \"", "\"");
    if (!found) found = text_after(script, "'''exec' '", "'");
    if (!found) found = text_after(script, "'''exec' ", " ");
    return found ? found : text_after(script, "#!", " \n");
}

/* At load time, because the loader may have been given a relative path. */
__attribute__((constructor)) static void locate_package(void) {
    Dl_info self;
    if (!dladdr(package_folder, &self) || !realpath(self.dli_fname, library_path)) return;
    strcpy(package_folder, library_path);
    while (package_folder[0] && strcmp(climb(package_folder, 1), "_built") != 0) continue;
}

/* Fills `python_path`, or leaves it empty. */
static void locate_python(void) {
    char prefix[PATH_MAX], path[PATH_MAX], text[PATH_MAX];
    const char *wanted = secure_getenv("LANEWISE_PYTHON");
    if (wanted && wanted[0]) {
        format_path(python_path, "%s", wanted);
        return;
    }
    if (!package_folder[0]) return;
    if (choose_python(read_start(format_path(path, "%s/_built/python", package_folder), text)))
        return;
    const char *versioned_name = climb(strcpy(prefix, package_folder), 3);
    climb(prefix, 1);
    /* A virtual or conda environment has its own interpreter; after `pip install --user`, only
     * the `lanewise` script knows which one it was. */
    if (strncmp(versioned_name, "python3", 7) == 0 &&
        choose_python(format_path(path, "%s/bin/%s", prefix, versioned_name)))
        return;
    choose_python(script_interpreter(read_start(format_path(path, "%s/bin/lanewise", prefix), text)));
}

/* Fills `path` with what to dlopen for `python_path`, and `base` with its installation's prefix.
 * Returns its minor version, or 0. */
static int locate_libpython(char *path, char *base) {
    char text[PATH_MAX], name[PATH_MAX];
    if (!realpath(python_path, base)) return 0;
    /* A virtual environment may hold a copy of the interpreter, rather than a link to it. */
    climb(strcpy(name, python_path), 2);
    read_start(format_path(path, "%s/pyvenv.cfg", name), text);
    const char *original = text_after(text, "executable = ", "\r\n");
    if (original && !realpath(original, base)) return 0;

    int minor;
    if (sscanf(climb(base, 1), "python3.%d", &minor) != 1) return 0;
    climb(base, 1);
    format_path(name, "libpython3.%d.so.1.0", minor);
    /* The system's Python has its library wherever the dynamic linker looks. Any other must not
     * be paired with the system's, which belongs to another build. */
    if (strcmp(base, "/usr") == 0) strcpy(path, name);
    else if (access(format_path(path, "%s/lib64/%s", base, name), R_OK) != 0)
        format_path(path, "%s/lib/%s", base, name);
    return minor;
}

/* Without its encodings, Python would print a page about its paths before it fails. */
static bool has_standard_library(const char *base, int minor) {
    char path[PATH_MAX];
    return access(format_path(path, "%s/lib/python3.%d/encodings", base, minor), X_OK) == 0 ||
           access(format_path(path, "%s/lib64/python3.%d/encodings", base, minor), X_OK) == 0 ||
           access(format_path(path, "%s/lib/python3%d.zip", base, minor), R_OK) == 0;
}
