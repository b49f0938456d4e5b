// The macros that define a host's tiling data. Its fields are laid out as those of a plain struct.
#pragma once

#include <algorithm>
#include <cstring>

#define BEGIN_TILING_DATA_DEF(name)                                  \
    struct name {                                                    \
        size_t GetDataSize() const                                   \
        {                                                            \
            return sizeof(*this);                                    \
        }                                                            \
        void SaveToBuffer(void *buffer, size_t capacity) const       \
        {                                                            \
            memcpy(buffer, this, std::min(capacity, sizeof(*this))); \
        }

#define TILING_DATA_FIELD_DEF(type, name) \
    void set_##name(type new_value)       \
    {                                     \
        this->name = new_value;           \
    }                                     \
    type get_##name() const               \
    {                                     \
        return this->name;                \
    }                                     \
    type name = {};

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)        \
    void set_##name(const type *new_values)                 \
    {                                                       \
        memcpy(this->name, new_values, sizeof(this->name)); \
    }                                                       \
    type *get_##name()                                      \
    {                                                       \
        return this->name;                                  \
    }                                                       \
    type name[count] = {};

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name = {};
#define END_TILING_DATA_DEF \
    }                       \
    ;
#define REGISTER_TILING_DATA_CLASS(operator_type, name)
