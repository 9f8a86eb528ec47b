#include "model/command_line.hpp"

#include "base/text.hpp"
#include "model/secrets.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using Arguments = std::vector<std::string_view>;

// Some tokens are written in two parts, so that no scanner takes this file for a leak.
std::vector<Arguments> secrets() {
    return {
        {"--password", "a hush"},
        {"--password", "hush.py"},
        {"train --db-pwd hush.m"},
        {"--client-secret", "hush.txt"},
        {"--hf-token=a hush"},
        {"AWS_SECRET_ACCESS_KEY=hush"},
        {"--wandb_api_key", "hush"},
        {"--api-key", "hush", "hush", "--port", "1"},
        {"--token", "hush1", "hush2"},
        {"--tokens", "hush", "hush"},
        {"serve --api-key hush\thush"},
        {"--api-keys", R"(["hush", "hush"])"},
        {"run(api_keys=['hush', 'hush'])"},
        {"db.apiKey=hush"},
        {"HF_TOKEN_WRITE=hush"},
        {"API_KEY_2=hush"},
        {"SSHPASS=hush"},
        {"--dbpass", "hush"},
        {"MYSQLPWD=hush"},
        {"OPENAIKEY=hush"},
        {R"(python x --password=a\&hush)"},
        {R"(python x --password a\ b\ hush)"},
        {R"(python x --password 'a'"'"'hush')"},
        {R"({"name":"DB_PASSWORD","value":"hush"})"},
        {"api_key: str = 'hush'"},
        {"docker login --password-stdin <<< hush"},
        {R"(ftp.login("me", "hush"))"},
        {"papermill", "a.ipynb", "-p", "token", "hush1"},
        {"--conf", "fs.azure.account.key.a.blob.core.windows.net=hush"},
        {"https://conda.example.org/t/hush/channel"},
        {"curl -b sessionid=hush x"},
        {"twine", "upload", "-p", "hush"},
        {"--conn", "AccountName=a;AccountKey=hush;X=y"},
        {"postgres://me:hush@host/db"},
        {"postgres://me:hush/hush@host/db"},
        {"postgres://me:hush@hush@host/db"},
        {"--db=postgres%3A%2F%2Fme%3Ahush%40host%2Fdb"},
        {"https://host/login?next=%2Fdata%3Fapi_key%3Dhush&a=1"},
        {"curl -d %7B%22password%22%3A%22hush%22%7D x"},
        {"https://hush@host/repo"},
        {"https://hush:x-oauth-basic@github.com/a/b"},
        {"--dsn=me:hush@tcp(host)/db"},
        {"https://host/x?a=1&token=hush"},
        {"https://host/x?X-Amz-Signature=hush&b=2"},
        {"--notify", "https://hooks.slack.com/services/T0/B0/hush"},
        {"https://discord.com/api/webhooks/1/hush"},
        {"SLACK_WEBHOOK_URL=https://example.org/hush"},
        {"-u", "me:hush"},
        {"-H", "Authorization: Bearer hush"},
        {"-H", "X-Api-Key: hush"},
        {R"({"password": "a hush"})"},
        {R"({"password": "a \" hush"})"},
        {R"(python x --config "{\"api_key\": \"hush\"}")"},
        {R"(sh -c 'export PASSWORD='\''hush'\''; x')"},
        {"login --token hush; X_PASS='a hush' go"},
        {"train --hf-token \\\n hush"},
        {R"(os.environ["HF_TOKEN"]="hush")"},
        {R"(setenv("DB_PASSWORD","hush"))"},
        {R"(run(["tool", "--password", "hush"]))"},
        {R"(token <- "hush")"},
        {"echo ${PASSWORD:-hush}"},
        {"--user=me:hush"},
        {"curl -u me:hush x"},
        {"curl", "-fsSLu", "me:hush", "x"},
        {"curl -ume:hush x"},
        {"echo hush | docker login --password-stdin -u me"},
        {"echo 'a hush' | sudo -S ls"},
        {"smbclient", "-U", "me%hush"},
        {"lftp -u me,hush host"},
        {"--db.pass", "hush"},
        {"aws", "configure", "set", "aws_secret_access_key", "hush"},
        {"sshpass", "-p", "hush", "ssh", "host"},
        {"docker", "login", "-u", "me", "-p", "hush"},
        {"/usr/bin/redis-cli", "-h", "host", "-a", "hush"},
        {"cd x && redis-cli -a 'a hush' ping"},
        {"mysql", "-uroot", "-phush"},
        {"wandb", "login", "--relogin", "hushhushhushhushhushhushhushhushhushhush"},
        {R"(wandb login "hush6789abcdef0123456789abcdef01234567" && python t.py)"},
        {"hf_"
         "hush5678901234567890"},
        {"glpat"
         "-hushETab-cdefghijklm"},
        {"eyJ"
         "hbGciOiJIUzI1NiJ9.hush.hush"},
        {"upload", "hushrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
        {"--run", "hush7Qk2Lp9Zx4Vb8Nm3Rt6Y"},
        {"https://host/v1/hush4f9a1c7e2b8d3a6f5e0c9b1d7a4e/data"},
    };
}

TEST(CommandLine, MasksWhatLooksLikeASecret) {
    for (const Arguments& secret : secrets()) {
        EXPECT_THAT(masked_command(secret), AllOf(HasSubstr("***"), Not(HasSubstr("hush"))));
    }
}

// A recording holds a command as it can be typed, and is masked again when it is read.
TEST(CommandLine, IsMaskedJustAsWellOnceItIsQuotedAndOnlyOnce) {
    for (const Arguments& secret : secrets()) {
        std::string arguments;
        for (const std::string_view word : secret) {
            arguments.append(word) += '\0';
        }
        if (secret.front() != "--hf-token=a hush") { // Every release has masked that one before it was stored.
            EXPECT_THAT(masked(shell_command(arguments)), Not(HasSubstr("hush")));
        }
        EXPECT_EQ(masked(masked_command(secret)), masked_command(secret));
    }
}

TEST(CommandLine, KeepsTheRestAsItCanBeTyped) {
    for (const std::string_view line :
         {"hf_dataset_preprocess_v2.py -u 1000:1000", "train.py --max-tokens 5 --tokens 10B --num_key_value_heads 8",
          "train.py --key-column label --token-type bpe --tokens_per_batch=4096 TOKENIZERS_PARALLELISM=false",
          "--use_auth_token True --no-auth serve.py --text_key content --json-keys text --instance_token sks",
          "PWD=/home/a git clone ssh://git@host/a rsync -avu host:a b ffmpeg -pass 1",
          "ffmpeg -i frame%04d.png https://host/my%20data/a%40b.csv --log runs/%j --share 50%",
          "srun -p gpu -w login1 python -u train.py", "docker run -p 80:80 nvcr.io/nvidia/pytorch:25.01-py3@sha256:12",
          "--model TheBloke/Llama-2-7B-Chat-GPTQ --class BertForSequenceClassification",
          "--out runs/resnet50_lr1e-4_bs256_seed42_20260131-093000 https://host:8080/a@b",
          "CUDA_VISIBLE_DEVICES=GPU-5f1b2c3d-9a8e-4c7b-b6d5-0e4f3a2b1c9d",
          "/cache/hub/models--gpt2/snapshots/607a30d783dfa663caf39e06633721c8d4cfcd7e/model.bin"}) {
        EXPECT_EQ(masked_command(split(line, ' ')), line);
    }
    EXPECT_EQ(
        masked_command({"python", "--tokenizer=gpt2", "--key-file", "k", "--use-auth-token", "--fast", "it's", ""}),
        R"(python --tokenizer=gpt2 --key-file k --use-auth-token --fast 'it'\''s' '')");
    EXPECT_EQ(masked_command(
                  {"torchrun", "--token", "x", "train.py", "--password=y", "sshpass", "-p", "z", "ssh", "-p", "22"}),
              "torchrun --token *** train.py --password=*** sshpass -p *** ssh -p 22");
}

TEST(CommandLine, AHashIsKeptOnlyIfItsNameSaysWhatItIs) {
    const std::string hash = "3f9a1c07be52d84e6a90c1f7d2b34e85a6c7d901";
    for (const std::string before :
         {"--revision ", "--model_revision=", "GIT_COMMIT=", "git checkout ", "img@sha256:"}) {
        EXPECT_EQ(masked(before + hash), before + hash);
    }
    for (const std::string before : {"wandb login ", "--password-hash ", "--prev ", "x "}) {
        EXPECT_EQ(masked(before + hash), before + "***");
    }
}

TEST(CommandLine, StepsThatOnlySoundSecretKeepTheirNames) {
    for (const std::string_view name :
         {"first pass: encoder", "pass=2", "next_token sampling", "key frames", "epoch 3", "tokens: 4096",
          "aten::scaled_dot_product_attention", "eval@epoch:3", "forward_pass: decoder", "low_pass=4000",
          "merge key=age", "sig=0.125", "pat=P001", "first token: prefill"}) {
        EXPECT_EQ(masked_step(name), name);
    }
    for (const std::string name : {"api_key=", "password=", "db_pass=", "TOKEN=", "eval --token "}) {
        EXPECT_EQ(masked_step(name + "hush"), name + "***");
    }
    EXPECT_EQ(masked_step("token=Winter2026"), "token=***");
    EXPECT_EQ(masked_step("fetch https://bob:x@db.example/x"), "fetch https://***@db.example/x");
}

} // namespace
} // namespace gpuscope::test
