#include "model/lua/sandbox/operation_hints.h"

#include <string.h>

#include "model/base/alloc.h"

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && !strncmp(words, word, length))
            return true;
    }
    return false;
}

const char *find_operation_hint(const char *name)
{
    static const struct {
        const char *names, *hint;
    } hints[] = {
        {"sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc sigmoid gelu silu swish elu selu mish softmax "
         "softplus pow exp2 expm1 log2 log10 log1p cbrt mod fmod rem sign clamp clip square mean avg prod cumsum norm",
         ": no instruction for that operation is modelled; compose it from others"},
        {"floor ceil trunc rint", "; rounding is a mode of a cast, and of vround"},
        {"sum", "; a sum is a reduction, such as vreduce_sum"},
    };
    for (size_t i = 0; i < NW_LENGTH(hints); i++)
        if (has_word(hints[i].names, name))
            return hints[i].hint;
    return nullptr;
}
