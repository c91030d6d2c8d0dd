/* A systemd unit that starts the saved list at boot: the system's for root, else the user's own. */
#include "cli/cli.h"

#include <pwd.h>

typedef struct {
    bool is_system;
    char *user, *state, *name, *folder, *path;
} unit;

/* Makes text one quoted word of a unit file. systemd expands "%", and in arguments "$". */
static char *quoted(const char *prefix, const char *text) {
    char *word = allocate(strlen(prefix) + 4 * strlen(text) + 3);
    char *end = stpcpy(stpcpy(word, "\""), prefix);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\' || *text == '\'') {
            end += sprintf(end, "\\x%02x", *text);
        } else {
            end = *text == '%' ? stpcpy(end, "%") : end;
            *end++ = *text;
        }
    }
    stpcpy(end, "\"");
    return word;
}

static unit describe(const invocation *call) {
    if (length_of(call->words) && !same(text_of(element(call->words, 0)), "systemd")) {
        die("%s supports only systemd", call->command);
    }
    const json *options = call->options;
    const char *user = get_text(options, "user");
    const struct passwd *account = *user ? getpwnam(user) : getpwuid(geteuid());
    if (!account) {
        die("there is no user \"%s\"", user);
    }
    bool is_own = account->pw_uid == geteuid();
    unit self = {.is_system = geteuid() == 0, .user = format("%s", account->pw_name)};
    if (!is_own && !self.is_system) {
        die("only root can do that for another user");
    }
    OWNED_TEXT here = getcwd(NULL, 0);
    OWNED_TEXT base =
        absolute(here ? here : "/", get(options, "hp") ? get_text(options, "hp") : account->pw_dir);
    self.state = is_own && !get(options, "hp") ? format("%s", home()) : absolute(base, ".sixctl");
    self.name = self.is_system ? format("sixctl-%s.service", self.user) : format("sixctl.service");
    self.folder = get(options, "unit-dir")
                      ? absolute(here ? here : "/", get_text(options, "unit-dir"))
                  : self.is_system ? format("/etc/systemd/system")
                                   : absolute(account->pw_dir, ".config/systemd/user");
    self.path = absolute(self.folder, self.name);
    return self;
}

static void forget(unit *self) {
    free(self->user);
    free(self->state);
    free(self->name);
    free(self->folder);
    free(self->path);
}

static void systemctl(const unit *self, const char *verb, const char *subject) {
    six_command *command = NULL;
    six_command_new("systemctl", &command);
    six_command_add_argument(command, self->is_system ? "--system" : "--user");
    six_command_add_argument(command, verb);
    six_command_add_argument(command, subject);
    int code = run_command(command, 60 * SECOND);
    if (code) {
        die("systemctl %s %s failed%s%s", verb, subject, code < 0 ? ": " : "",
            code < 0 ? six_status_message(code) : "");
    }
}

/* The unit has no main process, so systemd ends no app when the daemon dies or is replaced. For the
 * same reason, one app that cannot start does not fail it. */
int command_startup(const invocation *call) {
    unit self = describe(call);
    OWNED_TEXT program = quoted("", own_program());
    OWNED_TEXT state = quoted("SIXCTL_HOME=", self.state);
    OWNED_TEXT user = self.is_system ? format("User=%s\n", self.user) : format("%s", "");
    OWNED_TEXT text = format(
        "[Unit]\nDescription=The apps that sixctl has saved\n"
        "Documentation=man:sixctl(1)\nAfter=network.target\n\n"
        "[Service]\nType=oneshot\nRemainAfterExit=yes\n%sEnvironment=%s\n"
        "OOMPolicy=continue\nTasksMax=infinity\n"
        "ExecStart=\"-%s resurrect\nExecReload=%s reload all\nExecStop=%s kill\n\n"
        "[Install]\nWantedBy=%s.target\n",
        user, state, program + 1, program, program, self.is_system ? "multi-user" : "default");
    if (!make_folders(self.folder, 0755) || !replace_file(self.path, text, 0644, true)) {
        die("cannot write %s: %s", self.path, strerror(errno));
    }
    systemctl(&self, "enable", self.path);
    printf("Enabled %s. It starts what sixctl save has stored.\n", self.path);
    if (!self.is_system) {
        printf("To start it at boot, and not at login, run: loginctl enable-linger\n");
    }
    forget(&self);
    return 0;
}

int command_unstartup(const invocation *call) {
    unit self = describe(call);
    if (access(self.path, F_OK) < 0) {
        die("there is no %s", self.path);
    }
    systemctl(&self, "disable", self.name);
    if (unlink(self.path) < 0) {
        die("cannot remove %s: %s", self.path, strerror(errno));
    }
    printf("Removed %s. The apps go on running.\n", self.path);
    forget(&self);
    return 0;
}
