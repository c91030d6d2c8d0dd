/* Turning a YAML document into JSON values. */
#include "config/config.h"

#include <yaml.h>

/* Aliases can make a small file stand for a huge or an endless one. */
enum { MOST_VALUES = 200000, DEEPEST = 32 };

typedef struct {
    const char *path;
    yaml_document_t document;
    int values;
} reading;

static json *convert(reading *self, int index, int depth);

static void check_size(const char *path, yaml_mark_t mark, int values, int depth) {
    if (values > MOST_VALUES || depth > DEEPEST) {
        die("%s:%zu: more than 200,000 values or 32 levels", path, mark.line + 1);
    }
}

/* libyaml's time to load a document grows with the square of its depth, so this comes first. */
static void measure(const char *path, const char *text, size_t size) {
    yaml_parser_t parser;
    yaml_event_t event;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    int values = 0;
    int depth = 0;
    while (yaml_parser_parse(&parser, &event) && event.type != YAML_STREAM_END_EVENT) {
        bool opens =
            event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        values += opens || event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT;
        check_size(path, event.start_mark, values, opens ? depth++ : 0);
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
}

static void merge(json *map, const json *defaults) {
    EACH (one, defaults) {
        merge(map, one);
    }
    if (json_object_is_type(defaults, json_type_object)) {
        json_object_object_foreach (defaults, name, value) {
            if (!json_object_object_get_ex(map, name, NULL)) {
                put(map, name, share(value));
            }
        }
    }
}

static json *convert_map(reading *self, const yaml_node_t *node, int depth) {
    json *map = json_object_new_object();
    OWNED_JSON defaults = json_object_new_array();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&self->document, pair->key);
        if (key->type != YAML_SCALAR_NODE) {
            die("%s:%zu: a key must be text", self->path, key->start_mark.line + 1);
        }
        const char *name = (const char *)key->data.scalar.value;
        if (json_object_object_get_ex(map, name, NULL)) {
            die("%s:%zu: %s is given twice", self->path, key->start_mark.line + 1, name);
        }
        json *value = convert(self, pair->value, depth + 1);
        if (same(name, "<<")) {
            append(defaults, value);
        } else {
            put(map, name, value);
        }
    }
    merge(map, defaults);
    return map;
}

static json *convert(reading *self, int index, int depth) {
    const yaml_node_t *node = yaml_document_get_node(&self->document, index);
    if (!node) {
        return NULL;
    }
    check_size(self->path, node->start_mark, ++self->values, depth);
    if (node->type == YAML_MAPPING_NODE) {
        return convert_map(self, node, depth);
    }
    if (node->type == YAML_SEQUENCE_NODE) {
        json *list = json_object_new_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            append(list, convert(self, *item, depth + 1));
        }
        return list;
    }
    const char *text = (const char *)node->data.scalar.value;
    bool is_null = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (!*text || is_among(text, "~ null Null"));
    return is_null ? NULL : json_object_new_string_len(text, (int)node->data.scalar.length);
}

static void load(yaml_parser_t *parser, const char *path, yaml_document_t *document) {
    if (yaml_parser_load(parser, document)) {
        return;
    }
    if (parser->error == YAML_READER_ERROR) {
        die("%s: byte %zu: %s; save it as UTF-8", path, parser->problem_offset, parser->problem);
    }
    bool at_tab = *parser->buffer.pointer == '\t';
    die("%s:%zu: not YAML: %s", path, parser->problem_mark.line + 1,
        at_tab ? "a tab; indent with spaces" : parser->problem);
}

json *yaml_read(const char *path, const char *text, size_t size) {
    yaml_parser_t parser;
    yaml_document_t second;
    reading self = {.path = path};
    measure(path, text, size);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    load(&parser, path, &self.document);
    load(&parser, path, &second);
    const yaml_node_t *more = yaml_document_get_root_node(&second);
    if (more && more->type != YAML_SCALAR_NODE) {
        die("%s:%zu: a second document; put all apps in one", path, second.start_mark.line + 1);
    }
    json *value = convert(&self, 1, 0);
    yaml_document_delete(&second);
    yaml_document_delete(&self.document);
    yaml_parser_delete(&parser);
    return value;
}
