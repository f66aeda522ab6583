package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
)

func probeKey() string { return "_staging/probe-" + rand.Text() }

// probe refuses a store that ignores If-None-Match, where two writers could
// both believe that they had committed. It leaves an object at key.
func probe(ctx context.Context, b *bucket, key string) error {
	err := b.create(ctx, key, []byte("first"))
	if err == nil || errors.Is(err, errExists) {
		err = b.create(ctx, key, []byte("second"))
	}
	switch {
	case errors.Is(err, errExists):
		return nil
	case err == nil || errorCode(err) == "NotImplemented":
		return fault.Block(fault.StoreRefused, "use a store, or a release of it, that honours If-None-Match on PutObject, as AWS S3 and MinIO do",
			"the store of bucket %s does not honour conditional writes, so changes could be written twice", b.name)
	}
	return err
}

// Check tries every kind of request that the sink makes, on objects under
// _staging that it removes again. It stops at the first that fails.
func (s *Store) Check(ctx context.Context) []api.Finding {
	subject := "bucket " + s.cfg.Bucket
	b, err := openBucket(ctx, s.cfg)
	if err != nil {
		return []api.Finding{api.Failed(subject, err, "mend the AWS settings in the environment or in ~/.aws")}
	}
	defer b.close()
	key := probeKey()
	steps := []struct {
		actions string
		try     func() error
	}{
		{"s3:ListBucket", func() error { return s.rebuilds.sync(ctx, b) }},
		// S3 refuses the read of a missing object to whoever may not list the whole bucket.
		{"s3:GetObject s3:ListBucket", func() error { return s.rebuilds.poll(ctx, b) }},
		{"s3:PutObject", func() error { return probe(ctx, b, key) }},
		{"s3:GetObject", func() error { return b.copy(ctx, object{key: key}, key+"-copy") }},
		{"s3:DeleteObject", func() error { return errors.Join(b.remove(ctx, key), b.remove(ctx, key+"-copy")) }},
	}
	for i, step := range steps {
		if err := step.try(); err != nil {
			if i > 1 {
				_ = b.remove(ctx, key) // it may never have been written
			}
			return []api.Finding{api.Failed(subject, err, s.fix(err, strings.Fields(step.actions)))}
		}
	}
	message := "can list, write, read and delete under " + b.url("") + ", and conditional writes hold"
	return []api.Finding{{Subject: subject, Level: api.LevelOK, Message: message}}
}

func (s *Store) fix(err error, actions []string) string {
	switch code := errorCode(err); {
	case code == "NoSuchBucket":
		return "create the bucket, or correct `bucket`"
	case code == "PermanentRedirect" || code == "AuthorizationHeaderMalformed":
		return "set `region` to the bucket's"
	case code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "ExpiredToken":
		return "correct the access key and its secret"
	case strings.HasPrefix(code, "KMS"):
		return "set `kms_key_id` to an enabled key in the bucket's region"
	case code == "AccessDenied":
		return s.grant(actions)
	default:
		return "check `endpoint`, `region` and `tls`, and set access_key_id and secret_access_key if the AWS chain has no credentials"
	}
}

func (s *Store) grant(actions []string) string {
	var grants []string
	for _, action := range actions {
		resource := s.cfg.Bucket
		if action != "s3:ListBucket" {
			resource += "/" + s.cfg.root() + "*"
		}
		grants = append(grants, fmt.Sprintf("%s on arn:aws:s3:::%s", action, resource))
	}
	fix := "allow " + strings.Join(grants, " and ")
	if s.cfg.KMSKeyID != "" {
		fix += ", and kms:GenerateDataKey and kms:Decrypt on the key"
	}
	if s.cfg.RoleARN != "" {
		fix += ", to the role; and sts:AssumeRole on " + s.cfg.RoleARN
	}
	return fix
}
