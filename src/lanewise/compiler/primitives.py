"""The operations that a target supplies. Built-in functions are written in terms of these.

Each is an undefined, unmangled function. In OpenCL C, with D one of 0, 1 and 2:

    ulong __lw_global_id_D(), __lw_local_id_D(), __lw_group_id_D()
    ulong __lw_global_size_D(), __lw_local_size_D(), __lw_enqueued_local_size_D()
    ulong __lw_num_groups_D(), __lw_global_offset_D()
    uint  __lw_work_dim()
    uint  __lw_has_quick_subnormals()    arithmetic on them is exact, and no slower
    void  __lw_barrier()                 the whole group, ordering all its memory accesses
    local void *__lw_group_scratch()     8 bytes for each work-item of the group, and 256 more
    global void *__lw_print_buffer()
    int   __lw_is_local(void *), __lw_is_private(void *)
    void  __lw_check(ulong index, ulong limit, ulong site)
                                         a fault unless index < limit < 2**63: see `faults`
    void  __lw_require(ulong index, ulong limit, ulong site)
                                         the same, for a `faults.Stop`: the launch's event fails

A sub-group is a run of `__lw_max_sub_group_size()` consecutive linear local ids:

    uint  __lw_max_sub_group_size(), __lw_sub_group_id(), __lw_sub_group_lane()
    ulong __lw_ballot(int)               one bit for each active lane that passes non-zero
    uint  __lw_shuffle_32(uint, uint lane); ulong __lw_shuffle_64(ulong, uint lane)
                                         an inactive or absent lane yields some value
    void  __lw_sub_group_barrier()

Atomics and fences are LLVM's own instructions.
"""

MAX_GROUP_ITEMS = 4096  # On any device.
SUB_GROUP_SIZE = 16  # Unless the target or the kernel has another.

PREFIX = "@__lw_"
BARRIER = "@__lw_barrier"
CHECK = "@__lw_check"
REQUIRE = "@__lw_require"
BALLOT = "@__lw_ballot"
SHUFFLES = ("@__lw_shuffle_32", "@__lw_shuffle_64")
SUB_GROUP_BARRIER = "@__lw_sub_group_barrier"
SUB_GROUP_ID = "@__lw_sub_group_id"
SUB_GROUP_LANE = "@__lw_sub_group_lane"
CROSS_LANE = (BALLOT, *SHUFFLES, SUB_GROUP_BARRIER)
MEETINGS = (BARRIER, *CROSS_LANE)  # Work-items take part in these together.
OF_SUB_GROUPS = (*CROSS_LANE, SUB_GROUP_ID, SUB_GROUP_LANE)
