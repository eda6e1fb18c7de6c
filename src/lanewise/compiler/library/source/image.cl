// The image functions, for each kind of image and each access qualifier.
#include "image/sampling.h"

#define DESCRIPTOR __builtin_astype(object, image)
#define NO_SAMPLER CLK_ADDRESS_NONE

// Each kind of image has a macro that spreads its coordinates over three components, and adds its
// number of dimensions and whether it has layers.
#define LINE(T) (T##3)(at, 0, 0), 1, false
#define LINES(T) (T##3)(at.x, 0, at.y), 1, true
#define PLANE(T) (T##3)(at, 0), 2, false
#define PLANES(T) at.xyz, 2, true
#define VOLUME(T) at.xyz, 3, false

#define REAL(...) filtered(DESCRIPTOR, __VA_ARGS__)
#define WHOLE(...) to_colour(DESCRIPTOR, nearest(DESCRIPTOR, __VA_ARGS__), 1)

// PARAMETERS and ARGUMENTS are lists in parentheses.
#define COLOUR_READS(PARAMETERS, ARGUMENTS)                                        \
    BUILTIN float4 read_imagef PARAMETERS { return REAL ARGUMENTS; }               \
    BUILTIN half4 read_imageh PARAMETERS { return CONVERT(REAL ARGUMENTS, half4); } \
    BUILTIN int4 read_imagei PARAMETERS { return as_int4(WHOLE ARGUMENTS); }       \
    BUILTIN uint4 read_imageui PARAMETERS { return WHOLE ARGUMENTS; }
#define DEPTH_READS(PARAMETERS, ARGUMENTS) \
    BUILTIN float read_imagef PARAMETERS { return (REAL ARGUMENTS).x; }

#define WRITE(name, Image, Index, KIND, Colour)                           \
    BUILTIN void name(Image object, Index at, Colour colour) {            \
        write(DESCRIPTOR, to_channels(DESCRIPTOR, colour), KIND(int));    \
    }
#define COLOUR_WRITES(...)                   \
    WRITE(write_imagef, __VA_ARGS__, float4) \
    WRITE(write_imageh, __VA_ARGS__, half4)  \
    WRITE(write_imagei, __VA_ARGS__, int4)   \
    WRITE(write_imageui, __VA_ARGS__, uint4)
#define DEPTH_WRITES(...) WRITE(write_imagef, __VA_ARGS__, float)

#define QUERY(Result, name, Image, value)                                       \
    BUILTIN Result get_image_##name(read_only Image object) { return value; }   \
    BUILTIN Result get_image_##name(write_only Image object) { return value; }  \
    BUILTIN Result get_image_##name(read_write Image object) { return value; }

#define UNSAMPLED(Image, n, KIND, CONTENT)                                               \
    CONTENT##_READS((read_only Image object, int##n at), (NO_SAMPLER, KIND(int)))        \
    CONTENT##_READS((read_write Image object, int##n at), (NO_SAMPLER, KIND(int)))       \
    CONTENT##_WRITES(write_only Image, int##n, KIND)                                     \
    CONTENT##_WRITES(read_write Image, int##n, KIND)                                     \
    QUERY(int, width, Image, DESCRIPTOR->width)                                          \
    QUERY(int, channel_order, Image, DESCRIPTOR->order)                                  \
    QUERY(int, channel_data_type, Image, DESCRIPTOR->type)

#define SAMPLED_AT(Image, T, n, KIND, CONTENT)                            \
    CONTENT##_READS((read_only Image object, sampler_t sampler, T##n at), \
                    (__builtin_astype(sampler, ulong), KIND(T)))
#define SAMPLED(Image, ...)              \
    UNSAMPLED(Image, __VA_ARGS__)        \
    SAMPLED_AT(Image, int, __VA_ARGS__)  \
    SAMPLED_AT(Image, float, __VA_ARGS__)

UNSAMPLED(image1d_buffer_t, , LINE, COLOUR)
SAMPLED(image1d_t, , LINE, COLOUR)
SAMPLED(image1d_array_t, 2, LINES, COLOUR)
SAMPLED(image2d_t, 2, PLANE, COLOUR)
SAMPLED(image2d_depth_t, 2, PLANE, DEPTH)
SAMPLED(image2d_array_t, 4, PLANES, COLOUR)
SAMPLED(image2d_array_depth_t, 4, PLANES, DEPTH)
SAMPLED(image3d_t, 4, VOLUME, COLOUR)

#define FLAT_QUERIES(Image)                        \
    QUERY(int, height, Image, DESCRIPTOR->height)  \
    QUERY(int2, dim, Image, ((int2)(DESCRIPTOR->width, DESCRIPTOR->height)))
FLAT_QUERIES(image2d_t)
FLAT_QUERIES(image2d_depth_t)
FLAT_QUERIES(image2d_array_t)
FLAT_QUERIES(image2d_array_depth_t)

QUERY(size_t, array_size, image1d_array_t, DESCRIPTOR->depth)
QUERY(size_t, array_size, image2d_array_t, DESCRIPTOR->depth)
QUERY(size_t, array_size, image2d_array_depth_t, DESCRIPTOR->depth)

QUERY(int, height, image3d_t, DESCRIPTOR->height)
QUERY(int, depth, image3d_t, DESCRIPTOR->depth)
QUERY(int4, dim, image3d_t, ((int4)(DESCRIPTOR->width, DESCRIPTOR->height, DESCRIPTOR->depth, 0)))
