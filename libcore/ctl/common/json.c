/* Short, null-safe forms of json-c's calls. */
#include "common/util.h"

void free_json(json **value) { json_object_put(*value); }

json *get(const json *object, const char *key) { return json_object_object_get(object, key); }

const char *text_of(const json *value) {
    return value ? json_object_get_string((json *)value) : "";
}

const char *get_text(const json *object, const char *key) { return text_of(get(object, key)); }

int64_t get_number(const json *object, const char *key) {
    return json_object_get_int64(get(object, key));
}

bool get_flag(const json *object, const char *key) {
    return json_object_get_boolean(get(object, key));
}

size_t length_of(const json *list) {
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json *element(const json *list, size_t index) {
    return index < length_of(list) ? json_object_array_get_idx(list, index) : NULL;
}

void put(json *object, const char *key, json *value) { json_object_object_add(object, key, value); }

void put_text(json *object, const char *key, const char *text) {
    put(object, key, json_object_new_string(text));
}

void put_number(json *object, const char *key, int64_t number) {
    put(object, key, json_object_new_int64(number));
}

void put_flag(json *object, const char *key, bool flag) {
    put(object, key, json_object_new_boolean(flag));
}

void append(json *list, json *value) { json_object_array_add(list, value); }

json *share(const json *value) { return json_object_get((json *)value); }

void put_all(json *object, const json *source) {
    if (json_object_is_type(source, json_type_object)) {
        json_object_object_foreach (source, key, value) {
            put(object, key, share(value));
        }
    }
}

const char *encode(const json *value) {
    return json_object_to_json_string_ext((json *)value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

json *lines_take_json(const char **data, size_t *size) {
    const char *end = memchr(*data, '\n', *size);
    size_t length = end ? (size_t)(end + 1 - *data) : *size;
    json_tokener *parser = json_tokener_new();
    json *value = json_tokener_parse_ex(parser, *data, (int)length);
    json_tokener_free(parser);
    *data += length;
    *size -= length;
    return value;
}
