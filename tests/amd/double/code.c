// The loader of code objects.
#include "double.h"

hsa_status_t hsa_code_object_reader_create_from_memory(const void *content, size_t size,
                                                       hsa_code_object_reader_t *value) {
    ENTER;
    const Elf64_Ehdr *file = content;
    REQUIRE(size > sizeof *file && file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr) <= size);
    struct reader *reader = NEW(reader);
    *reader = (struct reader){"reader", content};
    GIVE(hsa_code_object_reader_t, (hsa_code_object_reader_t)HANDLE(reader));
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t handle) {
    ENTER;
    REQUIRE(!OBJECT(reader, handle)->users);
    OBJECT(reader, handle)->type = 0;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile,
                                       hsa_default_float_rounding_mode_t mode, const char *options,
                                       hsa_executable_t *value) {
    ENTER;
    REQUIRE(profile == HSA_PROFILE_BASE && mode == HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT);
    struct executable *executable = NEW(executable);
    executable->type = "executable";
    GIVE(hsa_executable_t, (hsa_executable_t)HANDLE(executable));
}

static const Elf64_Shdr *section(const char *content, uint32_t type) {
    const Elf64_Ehdr *file = (void *)content;
    const Elf64_Shdr *sections = (void *)(content + file->e_shoff);
    for (int each = 0; each < file->e_shnum; each++)
        if (sections[each].sh_type == type) return sections + each;
    return 0;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent,
                                                   hsa_code_object_reader_t source,
                                                   const char *options,
                                                   hsa_loaded_code_object_t *loaded) {
    ENTER;
    static const char *machines[256] = {
        [0x3f] = "gfx90a", [0x41] = "gfx1100", [0x4c] = "gfx942", [0x4e] = "gfx1201"};
    struct executable *executable = OBJECT(executable, handle);
    const char *content = OBJECT(reader, source)->content;
    const Elf64_Ehdr *file = (void *)content;
    const Elf64_Phdr *first = (void *)(content + file->e_phoff), *end = first + file->e_phnum;
    REQUIRE(!executable->image && file->e_type == ET_DYN && file->e_machine == EM_AMDGPU);
    REQUIRE(file->e_ident[EI_OSABI] == 64 && file->e_ident[EI_ABIVERSION] == 3);  // HSA, version 5.
    REQUIRE(!strcmp(machines[file->e_flags & 255] ?: "", chips[agent.handle]));
    size_t size = 0;
    for (const Elf64_Phdr *each = first; each < end; each++)
        if (each->p_type == PT_LOAD) size = each->p_vaddr + each->p_memsz;
    char *image = map(size, 4 * agent.handle + GROUP);
    for (const Elf64_Phdr *each = first; each < end; each++)
        if (each->p_type == PT_LOAD)
            memcpy(image + each->p_vaddr, content + each->p_offset, each->p_filesz);
    const Elf64_Shdr *table = section(content, SHT_RELA);
    for (size_t at = 0; table && at < table->sh_size; at += sizeof(Elf64_Rela)) {
        const Elf64_Rela *relocation = (void *)(content + table->sh_offset + at);
        REQUIRE(relocation->r_info == 13);  // R_AMDGPU_RELATIVE64.
        *(char **)(image + relocation->r_offset) = image + relocation->r_addend;
    }
    *executable = (struct executable){"executable", OBJECT(reader, source), image, agent.handle};
    executable->reader->users++;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t handle, const char *options) {
    ENTER;
    REQUIRE(OBJECT(executable, handle)->image && !OBJECT(executable, handle)->is_frozen++);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
    ENTER;
    struct executable *executable = OBJECT(executable, handle);
    executable->reader->users--;
    executable->type = 0;
    unmap(executable->image);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char *name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *value) {
    ENTER;
    struct executable *executable = OBJECT(executable, handle);
    REQUIRE(executable->is_frozen && agent && (int)agent->handle == executable->agent);
    const char *content = executable->reader->content;
    const Elf64_Shdr *table = section(content, SHT_DYNSYM);
    const Elf64_Shdr *names =
        (Elf64_Shdr *)(content + ((Elf64_Ehdr *)content)->e_shoff) + table->sh_link;
    for (size_t at = 0; at < table->sh_size; at += sizeof(Elf64_Sym)) {
        const Elf64_Sym *symbol = (void *)(content + table->sh_offset + at);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            !strcmp(name, content + names->sh_offset + symbol->st_name))
            GIVE(hsa_executable_symbol_t,
                 (hsa_executable_symbol_t)HANDLE(executable->image + symbol->st_value));
    }
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol,
                                            hsa_executable_symbol_info_t attribute, void *value) {
    ENTER;
    const struct descriptor *kernel = (void *)symbol.handle;
    switch ((int)attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
        GIVE(uint32_t, kernel->argument_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: GIVE(uint32_t, kernel->group_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
        GIVE(uint32_t, kernel->private_bytes);
    }
    REQUIRE(attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT ||
            attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS);
    GIVE(uint64_t, symbol.handle);
}
