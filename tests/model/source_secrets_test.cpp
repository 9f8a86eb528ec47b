#include "model/source_secrets.hpp"

#include "base/text.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(SourceSecrets, AreMaskedAsPeopleWriteThem) {
    const std::string token = "hf_" + std::string("aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3f");
    for (const auto& [before, secret, after] : std::vector<std::array<std::string, 3>>{
             {"API_KEY = \"", "hush", "\""},
             {"TOKEN = '", "hush", "'"},
             {"connect(user='me', password=\"", "two words", "\", port=5432)"},
             {"login(token='", token, "')"},
             {"login('", "hush", "')"},
             {"wandb.login(key=\"", "local1234567", "\")"},
             {R"(config = {"api_key": ")", "hush", R"(", "lr": "0.1"})"},
             {"os.environ['HF_TOKEN'] = '", "hush", "'"},
             {R"(os.environ.setdefault("DB_PASSWORD", ")", "hush", "\")"},
             {"api_key: str | None = \"", "hush", "\""},
             {"secret = (\n    b\"", "hush", "\"\n)"},
             {"if password == '", "it\\'s", "':"},
             {"get(url, auth=('me', '", "hush", "'))"},
             {"url = 'postgres://", "me:hush", "@db/x'"},
             {"get(f'https://host/v1?api_key=", "hush99", "&n={n}')"},
             {"headers = {'X': 'Bearer ", "abc123def", "'}"},
             {"os.system('mysql -u me -p", "hush", "')"},
             {"x = 1  # old: ", token, ""},
             {"use('", token, "')"},
             {"%env HF_TOKEN=", "hush", ""},
             {"p.add_argument('--api-key', type=str, default='", "hush", "', help='of the service')"},
             {"api_key = os.environ.get('KEY') or '", "hush", "'"},
             {"token = os.environ.get('T') or '", "local1234567", "'"},
             {"run(['tool', '--password', '", "hush", "', '--fast'])"},
             {"run(['curl', '-u', '", "bob:hush", "'])"},
             {"user, password = 'bob', '", "hush", "'"},
             {"# my password is ", "hunter2", ""},
             {"SECRET = ('a'\n  '", "hush", "')\nname = 'kept'"},
             {"API_KEYS = ['a', '", "hush", "']"},
             {"password = SecretStr('", "hush", "')"},
             {"connect(cfg.get('password', default='", "hush", "'))"},
             {"PASSWORD = 'a' if x else '", "hush", "'"},
             {"pem = '''-----BEGIN PRIVATE KEY-----\n", "hush", "'''"},
             {"PIN_PASSWORD = ", "47474747", ""},
             {"db_password <- \"", "hush", "\""},
             {"Sys.setenv(AWS_SECRET_ACCESS_KEY = \"", "hush", "\")"},
         }) {
        const std::string text = masked_source(join({before, secret, after}, ""), Language::python);
        EXPECT_THAT(text, AllOf(testing::EndsWith("***" + after), Not(HasSubstr(secret)))) << before;
    }
    EXPECT_EQ(masked_source("const char* password = \"hush\"; // don't", Language::native),
              "const char* password = \"***\"; // don't");
}

TEST(SourceSecrets, LinesKeepTheirNumbers) {
    EXPECT_EQ(masked_source("PRIVATE_KEY = '''one\ntwo\n'''\nrun()\n", Language::python),
              "PRIVATE_KEY = '''***\n***\n'''\nrun()\n");
}

TEST(SourceSecrets, OrdinaryCodeStays) {
    for (const std::string code : {
             "tokens = tokenizer(text)",
             "best = sorted(runs, key=lambda x: x // 2)",
             "password = getpass()",
             "token = os.environ['HF_TOKEN']",
             "next_token = logits.argmax(-1).item()",
             "max_new_tokens = 512",
             "best = max(rows, key='val/loss')",
             "if key == 'layer1.weight':",
             "tokenizer.pad_token = '<pad>'",
             "row = {'key': 'train', 'token': 'the'}",
             "columns = ['password', 'email']",
             "PASSWORD_FILE = '/run/db'",
             "print(f'tokens: {count} in {seconds:.1f} s, key={key}')",
             "log.info('token=%s', token)",
             "headers = {'Authorization': f'Bearer {token}'}",
             "q, k, v = query @ w, key @ w, value @ w  # key: the keys of the attention",
             "model = load('meta-llama/Llama-3.1-8B-Instruct', token=True)",
             "p.add_argument('--max-tokens', default='many')",
             "# the password is read from a file",
             "it = 'is never closed",
         }) {
        EXPECT_EQ(masked_source(code, Language::python), code);
    }
}

} // namespace
} // namespace gpuscope::test
